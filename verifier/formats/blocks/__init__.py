"""Rows, blocks and instances in .bnl files."""

"""Finds the facts of a certificate, and writes a claim for other tools."""

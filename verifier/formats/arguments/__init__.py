"""Readers of the values of flags, such as `--input`, `--fix` and `--assume`."""

"""Reads VNN-LIB properties of versions 1 and 2.0."""

from verifier.formats.vnnlib.queries import read_vnnlib

__all__ = ["read_vnnlib"]

"""Floating-point systems, the reference rounding model and one-hot forms."""

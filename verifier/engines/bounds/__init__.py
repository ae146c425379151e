"""Rigorous bounds on what a network computes in a box of inputs, with its rounding."""

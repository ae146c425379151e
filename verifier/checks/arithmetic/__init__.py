"""Whether a program or a circuit computes a floating-point operation."""

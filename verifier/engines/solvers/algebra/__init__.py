"""Proves identities between words of gates, such as z = a·b, by rewriting polynomials."""

"""Replaying, shrinking and explaining counterexamples, with no solver."""

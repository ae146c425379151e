"""Arithmetic on one-hot digits, as rules of BNL. Nothing here is trusted: proofs check it."""

"""Whether two models print the same outputs on every input."""

"""Decision procedures for transition systems, one module an algorithm, and their portfolio."""

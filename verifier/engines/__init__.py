"""Decision procedures, one module an algorithm, and their portfolio."""

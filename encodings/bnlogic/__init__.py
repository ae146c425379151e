"""What programs and networks are, and how each is encoded as another. No solver, no I/O."""

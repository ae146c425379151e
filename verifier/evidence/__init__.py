"""Evidence for a verdict, worked out by the plain simulator alone."""

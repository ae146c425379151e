"""What only Python callers see: models in memory, number systems, and argument types."""

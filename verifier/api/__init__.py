"""What only Python callers see: models in memory, number systems, and results on display."""

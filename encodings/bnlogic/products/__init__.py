"""Two lowered models as one system, and the ways in which their rounds can be lined up."""

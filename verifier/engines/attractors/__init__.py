"""What does a map on bits do in the long run? Fixed points, cycles and transient time."""

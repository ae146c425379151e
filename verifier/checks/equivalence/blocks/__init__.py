"""A network against a program with blocks, without the flat copy. Start with route.py."""

"""Formulas, programs, networks and attention, and the plain simulator."""

"""Aggregated sign networks, and their PAC-Bayes bound. There is no file and no solver here."""

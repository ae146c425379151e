"""Spec files at work: `verify check` and the pytest plugin."""

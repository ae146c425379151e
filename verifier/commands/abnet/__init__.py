"""The functions behind `verify abnet`."""

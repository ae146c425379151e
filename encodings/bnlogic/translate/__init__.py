"""Translations between programs and networks. Nothing here is trusted by a proof."""

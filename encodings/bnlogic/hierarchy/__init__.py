"""Programs that are written with blocks, and that are too large to be written out."""

"""Writes band.csv: made-up points, labelled by whether they lie in a slanted band."""

import random
from pathlib import Path

rng = random.Random(0)
lines = ["across,up,place"]
for _ in range(2000):
    across, up = (round(rng.uniform(-2, 2), 2) for _ in range(2))
    lines.append(f"{across},{up},{'inside' if abs(across + up / 2) < 1 else 'outside'}")
Path(__file__).with_name("band.csv").write_text("\n".join(lines) + "\n")

"""And-inverter graphs, and the systems of latches that engines are given."""

"""Programs and networks as and-inverter graphs."""

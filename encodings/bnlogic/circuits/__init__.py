"""And-inverter graphs, reference arithmetic, and the lowering of models into them."""

"""Can this gate be true? Simulation, sweeping, and the adapters for SAT, BDDs and counting."""

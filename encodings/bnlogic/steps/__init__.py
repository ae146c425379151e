"""A program's many rounds as one step of a network: its control, its registers and its logic."""

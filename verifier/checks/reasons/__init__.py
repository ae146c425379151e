"""Which inputs force a decision, and which changes of them flip it."""

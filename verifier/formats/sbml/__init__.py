"""SBML-qual: the XML elements, the MathML of a condition, and the model."""

"""Can a transition system reach a bad state? Induction, BMC, PDR and BDD images."""

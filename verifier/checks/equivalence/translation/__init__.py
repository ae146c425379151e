"""A network against a program of any design, at a cost that is linear in their size.

The program is lowered to one step between its registers. Hashing and simulation then guess which
gates hold the network's values, and an induction proves each guess in a small window. Only the
step, `obligations`, `windows` and `local_proofs` are trusted; a wrong guess costs time.
"""

"""Reads a budget that a test may have replaced by a plain number."""

from verifier.runtime.effort import Budget


def amount(budget: Budget[int] | int) -> int:
    return budget if isinstance(budget, int) else budget.value

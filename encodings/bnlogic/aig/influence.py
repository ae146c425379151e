"""Which signals can ever be changed by which others."""

from collections.abc import Iterable, Mapping, Sequence

from bnlogic.aig.aig import Aig


def readers_of(aig: Aig, following: Mapping[int, int], condition: int) -> dict[int, list[int]]:
    """For each variable below a machine's latches and condition, the gates and latches that read
    it. `following` takes a latch's variable to the literal of its next value.
    """
    variables = aig.cone([condition, *(2 * latch for latch in following), *following.values()])
    readers: dict[int, list[int]] = {variable: [] for variable in [0, *variables]}
    for gate, first, second in aig.gates(variables):
        readers[first >> 1].append(gate >> 1)
        readers[second >> 1].append(gate >> 1)
    for latch, literal in following.items():
        readers[literal >> 1].append(latch)
    return readers


def out_of_reach(
    readers: Mapping[int, list[int]] | Sequence[list[int]],
    among: Iterable[int],
    origins: Iterable[int],
) -> set[int]:
    """Those of `among` that never depend on any of the origins."""
    remaining, pending = set(among), list(origins)
    while pending:
        signal = pending.pop()
        if signal in remaining:
            remaining.remove(signal)
            pending += readers[signal]
    return remaining

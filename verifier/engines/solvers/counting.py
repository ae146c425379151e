"""Exact model counting: by Ganak where it is installed, and else by a BDD."""

from collections.abc import Sequence

from bnlogic.aig.aig import FALSE, Aig, Circuit
from verifier.engines.solvers.simulation import exhaustive_batches
from verifier.runtime.effort import Budget

try:
    import pyganak
except ImportError:
    pyganak = None

# Up to so many gates times assignments, trying them all takes about a second.
_MAX_ENUMERATED = Budget("counting.enumerated", 2**34)
# With 0, a BDD counts even where Ganak is installed.
_USES_GANAK = Budget("counting.ganak", 1)


def count(aig: Aig, literal: int, leaves: Sequence[int]) -> int:
    """Count the values of `leaves` for which some values of the others make `literal` true."""
    if literal == FALSE:
        return 0
    used = aig.leaves_below([literal])
    counted = set(leaves).intersection(used)
    circuit = Circuit(aig, used, [literal])
    chosen = [leaf in counted for leaf in used]
    method = _by_ganak if pyganak is not None and counted and _USES_GANAK.value else _by_bdd
    if all(chosen) and (len(circuit.gates) + 100) << len(chosen) <= _MAX_ENUMERATED.value:
        method = _by_trying
    return method(circuit, chosen) << len(leaves) - len(counted)


def _by_trying(circuit: Circuit, chosen: Sequence[bool]) -> int:
    batches = exhaustive_batches(len(chosen))
    return sum(circuit.evaluate(each.parameters, each.mask)[0].bit_count() for each in batches)


def _by_ganak(circuit: Circuit, chosen: Sequence[bool]) -> int:
    def number(literal: int) -> int:
        return -(literal >> 1) if literal & 1 else literal >> 1

    counter = pyganak.Counter()
    for gate, (a, b) in enumerate(circuit.gates, circuit.input_count + 1):
        counter.add_clauses(
            [[-gate, number(a)], [-gate, number(b)], [gate, -number(a), -number(b)]]
        )
    counter.add_clause([number(circuit.outputs[0])])
    counter.set_sampling_set([variable for variable, is_in in enumerate(chosen, 1) if is_in])
    return int(counter.count())


def _by_bdd(circuit: Circuit, chosen: Sequence[bool]) -> int:
    from verifier.engines.solvers.bdd import Manager, memory_errors

    with memory_errors():
        manager, names = Manager(), [f"x{at}" for at in range(len(chosen))]
        (node,) = manager.build(circuit, list(map(manager.variable, names)))
        hidden = [name for name, is_in in zip(names, chosen, strict=True) if not is_in]
        return manager.count(manager.and_exists(node, manager.true, hidden), sum(chosen))

"""Smaller gates for the same map. Published rules are often long lists of cases on few variables,
and the decision diagram of such a rule is many times smaller than its text.
"""

from dataclasses import replace

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.dynamics import Dynamics

_MAX_SUPPORT = 64
_MAX_NODES = 30_000
_MAX_LATCHES = 2000
# A rule is rebuilt if it has more gates than this for each variable.
_GATES_PER_VARIABLE = 3


def resynthesised(system: Dynamics) -> Dynamics:
    # Arithmetic has large diagrams, and shares its gates among the bits of a number, as does
    # many a netlist.
    if not system.has_bit_rules or system.is_netlist or system.latch_count > _MAX_LATCHES:
        return system
    old, new = Aig(), Aig()
    leaves = old.leaves(system.latch_count)
    copies = {leaf >> 1: new.leaf() for leaf in leaves}
    state, following = list(copies.values()), []
    for literal, sources in zip(system.step.build(old, leaves), system.sources, strict=True):
        smaller = None
        if len(sources) <= _MAX_SUPPORT:
            support = old.leaves_below([literal])
            smaller = smaller_rule(Circuit(old, support, [literal]))
        if smaller is None:
            following += new.copy(old, [literal], copies)
        else:
            following += smaller.build(new, [copies[leaf >> 1] for leaf in support])
    step = Circuit(new, state, following)
    return replace(system, step=step) if len(step.gates) < len(system.step.gates) else system


def smaller_rule(rule: Circuit) -> Circuit | None:
    """The rule rebuilt from its decision diagram, or None if that is no smaller."""
    if rule.input_count > _MAX_SUPPORT or len(rule.gates) <= _GATES_PER_VARIABLE * rule.input_count:
        return None
    from verifier.engines.solvers.bdd import Manager

    manager, names = Manager(small=True), [f"x{at}" for at in range(rule.input_count)]
    roots = manager.build(rule, list(map(manager.variable, names)), _MAX_NODES)
    if not roots:
        return None
    manager.reorder()
    result = manager.circuit(roots[0], names, 2 * len(rule.gates))
    return result if result and len(result.gates) < len(rule.gates) else None

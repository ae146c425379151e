"""Smaller gates for the same map. Published rules are often long lists of cases on few variables,
and the decision diagram of such a rule is many times smaller than its text.
"""

from dataclasses import replace

from bnlogic.circuits.aig import FALSE, TRUE, Aig, Circuit
from bnlogic.circuits.dynamics import Dynamics

_MAX_SUPPORT = 40
_MAX_NODES = 2000
_MAX_LATCHES = 2000
# A rule is rebuilt if it has more gates than this for each variable.
_GATES_PER_VARIABLE = 3


def resynthesised(system: Dynamics) -> Dynamics:
    # Arithmetic has large diagrams, and shares its gates among the bits of a number.
    if not system.has_bit_rules or system.latch_count > _MAX_LATCHES:
        return system
    old, new = Aig(), Aig()
    leaves = old.leaves(system.latch_count)
    copies = {leaf >> 1: new.leaf() for leaf in leaves}
    state, following = list(copies.values()), []
    for literal, sources in zip(system.step.build(old, leaves), system.sources, strict=True):
        smaller = None
        if len(sources) <= _MAX_SUPPORT:
            support = old.leaves_below([literal])
            rule = Circuit(old, support, [literal])
            if len(rule.gates) > _GATES_PER_VARIABLE * len(support):
                smaller = _by_diagram(rule)
        if smaller is None:
            following += new.copy(old, [literal], copies)
        else:
            following += smaller.build(new, [copies[leaf >> 1] for leaf in support])
    step = Circuit(new, state, following)
    return replace(system, step=step) if len(step.gates) < len(system.step.gates) else system


def _by_diagram(rule: Circuit) -> Circuit | None:
    """None if that is no smaller."""
    from verifier.engines.bdd import Manager

    manager, aig = Manager(small=True), Aig()
    leaves = {f"x{at}": aig.leaf() for at in range(rule.input_count)}
    nodes = [manager.false, *map(manager.variable, leaves)]
    for position, gate in enumerate(rule.gates):
        first, second = (~nodes[each >> 1] if each & 1 else nodes[each >> 1] for each in gate)
        nodes.append(first & second)
        if position % 8 == 0 and manager.size(nodes[-1]) > _MAX_NODES:
            return None
    root = ~nodes[-1] if rule.outputs[0] & 1 else nodes[-1]
    del nodes, first, second
    manager.reorder()
    literals, pending = {manager.true: TRUE, manager.false: FALSE}, [root]
    while pending and len(aig) < 2 * len(rule.gates):
        if pending[-1] in literals:
            pending.pop()
            continue
        name, low, high = manager.cofactors(pending[-1])
        if missing := [child for child in (low, high) if child not in literals]:
            pending += missing
        else:
            x, if_false, if_true = leaves[name], literals[low], literals[high]
            # Where a variable only ever helps, or only hinders, two gates do and propagate better.
            if (low & ~high) == manager.false:
                literals[pending.pop()] = aig.or_(if_false, aig.and_(x, if_true))
            elif (high & ~low) == manager.false:
                literals[pending.pop()] = aig.or_(if_true, aig.and_(x ^ 1, if_false))
            else:
                literals[pending.pop()] = aig.mux(x, if_true, if_false)
    result = None if pending else Circuit(aig, list(leaves.values()), [literals[root]])
    return result if result and len(result.gates) < len(rule.gates) else None

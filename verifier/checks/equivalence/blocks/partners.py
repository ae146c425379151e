"""Guesses which node a row of registers was meant to hold, where the two do not stay equal."""

from collections.abc import Mapping, Sequence

from bnlogic.models.network import Network
from bnlogic.models.program import shared_prefixes
from bnlogic.steps.netlist import Netlist, RegisterRow


def partners(
    netlist: Netlist, stages: Sequence[Mapping[int, int]], network: Network, names: Sequence[str]
) -> list[tuple[RegisterRow, int]]:
    """Pair each row with a node from the last class in which the row had one. A node of the row's
    name goes first, if that node's class has no row left. `stages` are those of a `Congruence`.
    """
    count, found, before = len(network.nodes), dict[int, int](), dict.fromkeys(stages[0], 0)
    for stage in stages:
        with_rows = {stage[x] for x in stage if x >= count}
        bare = [x for x in stage if x < count and stage[x] not in with_rows]
        unused = dict.fromkeys(bare)
        for row in (x for x in stage if x >= count):
            if stage[row] < count:
                found[row] = stage[row]
            elif before[row] < count:
                found[row] = next((x for x in unused if before[x] == before[row]), before[row])
                unused.pop(found[row], None)
        before = dict(stage)
    lonely = {network.names[x]: x for x in bare}
    for variable, (predicates, first, _) in enumerate(netlist.rows, count):
        (name,) = shared_prefixes([names[x] for x in predicates], len(predicates)) or [""]
        if name in lonely:
            found[variable] = lonely[name]
        elif not name and first in netlist.sources and netlist.sources[first] is None:
            # An argument that is spliced from two rows is meant to be no node.
            found.pop(variable, None)
    return [(netlist.rows[row - count], node) for row, node in found.items()]

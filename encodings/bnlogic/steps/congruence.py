"""Shows that a netlist and a network print the same, taking each call for what its block computes.

Rows and nodes that start with the same term are put in one class. Classes are split until their
members also have the same term for the next step, where each stands for its class (van Eijk's
signal correspondence, on words). By induction they are then equal in every step, and every row
holds the form of a member. That is all that the lemmas about the blocks ask of an operand.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence

from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.formulas import lower_formula
from bnlogic.hierarchy.definition import Definition
from bnlogic.models.dataflow import Applied, Indicator, Origin, OriginValue
from bnlogic.models.network import Network
from bnlogic.models.normal_terms import NormalTerms
from bnlogic.models.operations import Constant, Plan
from bnlogic.steps.netlist import Netlist, PrintedNumbers
from bnlogic.steps.wiring import Called


class Congruence:
    """A variable is a node, or the number of nodes plus a position among the rows."""

    def __init__(
        self, netlist: Netlist, network: Network, plans: Mapping[Definition, Plan]
    ) -> None:
        self._netlist, self._network, self._plans = netlist, network, plans
        step, rows = netlist.step, netlist.rows
        nodes = sorted(network.output_cone) if netlist.prints else []
        self._variables = [*nodes, *range(len(network.nodes), len(network.nodes) + len(rows))]
        # For each stage of the splitting, the least variable in the class of each.
        self.stages: list[dict[int, int]] = []
        self.aig = Aig()

        terms = NormalTerms(network)
        read = self._read(terms, netlist.in_opening)
        wrong = self._wrong(terms, read, netlist.early, Origin.INPUTS)
        firsts = [terms.node(x, Origin.INPUTS, step.start) for x in nodes]
        self._split([*firsts, *(read[x.first] for x in rows)])
        is_stable = False
        while not is_stable:
            terms, classes = NormalTerms(network), self.stages[-1]
            for node in nodes:
                terms.hold(node, terms.source(OriginValue(classes[node], Origin.STATE)))
            read = self._read(terms, netlist.in_step)
            following = [terms.node(x, Origin.STATE, step.stride) for x in nodes]
            following += [read[x.following] for x in rows]
            is_stable = self._split(zip(classes.values(), following, strict=True)) == classes
        wrong += self._wrong(terms, read, netlist.prints, Origin.STATE)
        # If this literal cannot be true, and every block computes its plan, the two sides are
        # equivalent.
        self.differs = self.aig.any(wrong) if netlist.is_regular else TRUE

    @property
    def strays(self) -> int:
        """How many rows start with what no node starts with."""
        return sum(least >= len(self._network.nodes) for least in self.stages[0].values())

    def _split(self, keys: Iterable[Hashable]) -> dict[int, int]:
        least: dict[Hashable, int] = {}
        pairs = zip(self._variables, keys, strict=True)
        self.stages.append({x: least.setdefault(key, x) for x, key in pairs})
        return self.stages[-1]

    def _read(self, terms: NormalTerms, values: Sequence[int]) -> dict[int, int]:
        netlist, read = self._netlist, dict[int, int]()
        definitions, calls = netlist.values.definitions, netlist.values.skeleton.calls
        for value in values:
            if isinstance(definition := definitions[value], Called):
                plan = self._plans[calls[definition.call].placement.block]
                read[value] = terms.of_plan(plan, [read[x] for x in definition.operands])
            elif isinstance(source := netlist.sources[value], int):
                variable = self.stages[-1][len(self._network.nodes) + source]
                read[value] = terms.source(OriginValue(variable, Origin.STATE))
            else:
                read[value] = terms.source(source or OriginValue(value, Origin.EARLIER))
        return read

    def _wrong(
        self,
        terms: NormalTerms,
        read: Mapping[int, int],
        prints: Sequence[PrintedNumbers],
        origin: Origin,
    ) -> list[int]:
        """Each comparison that is no constant is a free bit, and so is all else in a condition."""
        aig, graph, free = self.aig, self._netlist.values.graph, dict[int, int]()

        def bit(term: int) -> int:
            if isinstance(known := terms.definitions[term], Constant):
                return TRUE if known.member else FALSE
            return free[term] if term in free else free.setdefault(term, aig.leaf())

        wrong = []
        for printing, numbers, tests in prints:
            leaves = (x for x in graph.cone([printing.condition]) if not graph.operands[x])
            copies = {x: bit(read[tests[2 * x]]) if 2 * x in tests else aig.leaf() for x in leaves}
            (ours,) = graph.copy_into(aig, [printing.condition], copies)
            known = terms.definitions[condition := terms.condition(origin, printing.round)]
            theirs = bit(condition)
            if isinstance(known, Applied) and isinstance(known.operation, Indicator):
                theirs = lower_formula(aig, known.operation.code, list(map(bit, known.operands)))
            shown = [terms.node(x, origin, printing.round) for x in self._netlist.printed_nodes]
            agrees = shown == [read[x] for x in numbers]
            wrong.append(aig.xor(ours, theirs) if agrees else aig.any([ours, theirs]))
        return wrong

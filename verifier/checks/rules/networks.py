"""A network on bits as a program.

A network without cycles has only a few outputs that differ. Each is tabulated as a function of the
inputs, and the program computes those functions directly. A recurrent network whose nodes are all
bits gets a rule for each node instead.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.unroll import Unroller
from bnlogic.lowering.program import lower_program
from bnlogic.lowering.value_sets import exact_sets
from bnlogic.models import formula, terms
from bnlogic.models.attention import Attention, Every, Rounds
from bnlogic.models.base import distinct
from bnlogic.models.conditions import Condition, any_of, bounded
from bnlogic.models.firings import Firings, scheduled
from bnlogic.models.formula import Formula
from bnlogic.models.network import Network
from bnlogic.models.program import Program
from bnlogic.models.simulator import Run
from bnlogic.numbers.text import compact_text
from verifier.checks.boxes import NotUnrollable, UnrolledNetwork
from verifier.checks.rules.phrasing import Phrasing
from verifier.checks.rules.programs import function_of
from verifier.checks.rules.shortest import Functions
from verifier.checks.rules.tabulation import tabulated
from verifier.engines.solvers.bdd import Node
from verifier.errors import InputError, ToolFault
from verifier.formats.scanner import shown

_MOST_OUTPUTS = 64
_WORTH_REORDERING = 30
# What the samples may cost, in the units of `Model.round_cost`.
_SAMPLING_COST, _MOST_SAMPLES = 2 * 10**6, 16


@dataclass(frozen=True)
class Predicate:
    """One place of the program's print list. It is true where the condition on the nodes is."""

    name: str
    condition: Condition


class OutputFunctions:
    """The network's outputs, as BDDs over its inputs. Raises NotUnrollable."""

    def __init__(
        self,
        network: Network,
        predicates: Sequence[Predicate],
        low: int,
        progress: Callable[[str], None],
    ) -> None:
        """An input is 1 or `low`."""
        self._network, self._predicates, self._low = network, predicates, low
        self._progress, self.methods = progress, dict[str, None]()
        unrolled = UnrolledNetwork(network)
        schedule = unrolled.schedule()
        self._is_endless = isinstance(schedule, Every)
        if isinstance(schedule, Every):
            nodes = {x for each in predicates for x in each.condition.variables}
            count = schedule.count_before(unrolled.settling_round(nodes)) + 1
        else:
            count = len(schedule.rounds)
        if count > _MOST_OUTPUTS:
            raise NotUnrollable
        self._rounds = scheduled(schedule, count)
        # The variables after the inputs are the clock of a program with several outputs.
        self._functions = Functions(len(network.inputs) + count - 1)
        self._outputs: list[list[Node]] = []

    def low_output(self) -> int:
        """Prove that all printed values are 1 or 0, or all 1 or −1, and return that other value."""
        network, manager = self._network, self._functions.manager
        sets = exact_sets(network, frozenset([self._low, 1]))

        def doubtful(low: int, round: int) -> list[int]:
            """The printed nodes that are not plainly 1 or `low` in that round."""
            found = []
            for node in network.printed:
                activation, values = network.nodes[node].neuron.activation, sets[node]
                if round and activation.order == 0:
                    values = frozenset(piece.polynomial.constant for piece in activation.pieces)
                found += [node] if values is None or not values <= {low, 1} else []
            return found

        def stray(low: int, round: int) -> Node:
            if not (nodes := doubtful(low, round)):
                return manager.false
            neither = (~any_of(bounded(x, "==", y) for y in (low, 1)) for x in nodes)
            return self._tabulated(any_of(neither), round)

        strays = []
        for low in sorted((0, -1), key=lambda x: len(doubtful(x, self._rounds[-1]))):
            found = ((low, round, stray(low, round)) for round in self._rounds)
            if (example := next((x for x in found if x[2] != manager.false), None)) is None:
                return low
            strays.append(example)
        low, round, inputs = strays[0]
        given = [1 if x else self._low for x in manager.pick(inputs, self._input_names)]
        run = Run(network, given)
        run.advance_to(round)
        node = next(x for x in network.printed if run.state[x] not in (low, 1))
        value = f"{shown(network.names[node])} is {compact_text(run.state[node])}"
        where = f"in round {round} on the input {','.join(map(str, given))}"
        message = f"the outputs are not bits: {value} {where}; give --claim F or --argmax"
        raise InputError(message, network.source)

    @property
    def _input_names(self) -> list[str]:
        return self._functions.names[: len(self._network.inputs)]

    def _tabulated(self, condition: Condition, round: int) -> Node:
        unrolled, manager = UnrolledNetwork(self._network), self._functions.manager
        moved = unrolled.at(condition, round)
        node, method = tabulated(
            unrolled.firings, moved, self._low, manager, self._input_names, self._progress
        )
        self.methods[method] = None
        return node

    def program(self) -> Program:
        outputs = [
            [self._tabulated(x.condition, y) for x in self._predicates] for y in self._rounds
        ]
        while self._is_endless and len(outputs) > 1 and outputs[-1] == outputs[-2]:
            outputs.pop()
        self._outputs, manager = outputs, self._functions.manager
        self._progress("shortening the rule")
        if max(map(manager.size, outputs[-1])) > _WORTH_REORDERING:
            manager.reorder()
        return self._for_one_output() if len(outputs) == 1 else self._with_clock()

    def shares(self) -> list[Fraction]:
        """For each predicate, the share of the inputs on which it is true in the last output."""
        count, manager = len(self._network.inputs), self._functions.manager
        return [Fraction(manager.count(x, count), 1 << count) for x in self._outputs[-1]]

    def _for_one_output(self) -> Program:
        """Each named part takes a round, so the output comes when the deepest has gone through."""
        functions, count = self._functions, len(self._network.inputs)
        known: dict[Node, int] = {}
        for function in self._outputs[0]:
            if function not in known:
                known[function] = functions.shortest(function, function, may_name=True)
                known[~function] = known[function] ^ 1
        gates = [known[function] for function in self._outputs[0]]
        parts, rules = Phrasing(functions.aig, gates, count).formulas()
        depths = [0] * count
        for rule in parts + rules:
            depths.append(1 + max((depths[x] for x in formula.atoms(rule)), default=0))
        helpers = {f"part{at}": rule for at, rule in enumerate(parts, 1)}
        return self._assembled(helpers, rules, [0] * len(rules), max(depths))

    def _with_clock(self) -> Program:
        """The predicate `from_i` is true from round i on, and tells the rules which output is next.
        A first output that is the same on all inputs is the initial value.
        """
        functions, count, outputs = self._functions, len(self._network.inputs), self._outputs
        manager = functions.manager
        is_constant = all(x in (manager.false, manager.true) for x in outputs[0])
        initial = [int(is_constant and x == manager.true) for x in outputs[0]]
        computed = outputs[is_constant:]
        ticks = functions.variables[count:][: len(computed) - 1]
        lower, possible = [manager.false] * len(initial), manager.false
        for round, output in enumerate(computed):
            now = manager.true
            for at, tick in enumerate(ticks):
                now &= tick if at < round else ~tick
            lower, possible = (
                [a | now & b for a, b in zip(lower, output, strict=True)],
                possible | now,
            )
        upper = [x | ~possible for x in lower]
        gates = [
            functions.shortest(a, b, may_name=False) for a, b in zip(lower, upper, strict=True)
        ]
        helpers = {
            f"from_{at + 1}": (count + at - 1,) if at else terms.ALWAYS for at in range(len(ticks))
        }
        rules = Phrasing(functions.aig, gates, None).formulas()[1]
        return self._assembled(helpers, rules, initial, int(not is_constant))

    def _assembled(
        self, helpers: dict[str, Formula], rules: list[Formula], initial: list[int], first: int
    ) -> Program:
        """The inputs, then the helpers, then the predicates. Output 0 comes in round `first`."""
        inputs = self._network.input_names
        names, bodies = (
            [*inputs, *helpers],
            [*((x,) for x in range(len(inputs))), *helpers.values()],
        )
        starts, printed = dict.fromkeys(range(len(inputs), len(names)), 0), []
        places: dict[tuple[str, Formula, int], int] = {}
        for predicate, rule, start in zip(self._predicates, rules, initial, strict=True):
            if (
                first
                and len(rule) == 1
                and 0 <= rule[0] < len(inputs)
                and inputs[rule[0]] == predicate.name
            ):
                printed.append(rule[0])
                continue
            if (key := (predicate.name, rule, start)) not in places:
                places[key], starts[len(names)] = len(names), start
                names.append(predicate.name)
                bodies.append(rule)
            printed.append(places[key])
        # The network's own names come first, so that it is a helper's name that gives way.
        own = len(inputs) + len(helpers)
        unique = distinct([*inputs, *names[own:], *helpers])
        split = len(names) - len(helpers)
        rounds = Rounds(tuple(range(first, first + len(self._outputs))))
        return Program(
            names=(*unique[: len(inputs)], *unique[split:], *unique[len(inputs) : split]),
            rules=tuple(bodies),
            initial=starts,
            printed=tuple(printed),
            attention=Attention(Every(1, first) if self._is_endless else rounds),
        )

    def prove(self, program: Program) -> None:
        """Raise ToolFault unless the program prints exactly the tabulated outputs. It is taken as
        it was read back, and is unrolled with no regard to how it was made.
        """
        source, aig, schedule = Aig(), Aig(), program.attention.schedule
        leaves, given = aig.leaves(len(program.inputs)), source.leaves(len(program.inputs))
        latches = lower_program(
            source, program, dict(zip(program.inputs, given, strict=True))
        ).latches
        first = Circuit(source, given, latches.initial).build(aig, leaves)
        start = {leaf >> 1: literal for leaf, literal in zip(latches.current, first, strict=True)}
        run = Unroller(source, latches.next_by_variable(), aig, start.__getitem__, (), 2**62)
        rounds = scheduled(schedule, len(self._outputs) + 1)
        if isinstance(schedule, Every):
            # The last output that is compared must repeat for ever.
            rounds.pop()
            ends_alike = self._is_endless and all(
                run.at(x, rounds[-1]) == run.at(x, rounds[-1] + 1) for x in latches.current
            )
        else:
            ends_alike = not self._is_endless
        printed = [run.at(latches.current[x], round) for round in rounds for x in program.printed]
        variables = self._functions.variables[: len(leaves)]
        functions = self._functions.manager.build(Circuit(aig, leaves, printed), variables)
        wanted = [x for output in self._outputs for x in output]
        if not (ends_alike and program.attention.is_unconditional and functions == wanted):
            raise ToolFault("the rule is wrong, and was not written")
        self._replay_samples(program)

    def _replay_samples(self, program: Program) -> None:
        """Hold the tabulation against the plain simulator on a few inputs."""
        network, rng = self._network, random.Random(0)
        cost = network.step_cost + program.step_cost * (
            program.attention.schedule.next_from(0) or 1
        )
        for _ in range(min(_MOST_SAMPLES, 1 + _SAMPLING_COST // cost)):
            bits = [rng.getrandbits(1) for _ in network.inputs]
            ours, theirs = Run(program, bits), Run(network, [x or self._low for x in bits])
            for _ in self._outputs:
                output = ours.next_output()
                if (
                    theirs.next_output() is None
                    or output is None
                    or output.values
                    != tuple(x.condition.holds(theirs.state) for x in self._predicates)
                ):
                    raise ToolFault(f"the rule differs from the network on the input {bits}")


def node_by_node(network: Network, low: int, progress: Callable[[str], None]) -> Program | None:
    """A predicate for each node, which is true in the rounds in which the node is 1. Each rule is
    proved equal to its node's. Returns None unless every node is always 1 or `low`.
    """
    bits = frozenset([low, 1])
    if not all(values is not None and values <= bits for values in exact_sets(network, bits)):
        return None

    def rule(firings: Firings, condition: Condition, sources: Sequence[int]) -> Formula:
        functions = Functions(len(sources), small=True)
        node, _ = tabulated(firings, condition, low, functions.manager, functions.names, progress)
        found = functions.formula(node)
        if function_of(found, functions) != node:
            raise ToolFault("the rule of a node is wrong")
        return tuple(sources[x] if x >= 0 else x for x in found)

    rules = []
    for node, (neuron, operands) in enumerate(network.nodes):
        sources = list(network.sources(node))
        firings = Firings(network.numbers, len(sources))
        value = firings.fire(neuron, network.arithmetic, list(map(sources.index, operands)))
        rules.append(rule(firings, bounded(value, "==", 1), sources))
    attention, watched = network.attention, network.condition.variables
    if attention.condition is not None:
        firings = Firings(network.numbers, len(watched))
        condition = rule(firings, network.condition.moved(watched.index), watched)
        attention = replace(attention, condition=condition, comparisons=())
    return Program(
        names=network.names,
        rules=tuple(rules),
        initial={x: int(value == 1) for x, value in network.initial.items()},
        printed=network.printed,
        attention=attention,
        source=network.source,
    )

"""Each distinct block is proved once, and the instances are checked as wiring.

1. `meanings` guesses which definitions are operations, and what each computes.
2. `bnlogic.steps.wiring` cuts the run into steps, and fails if a result is read too early.
3. `bnlogic.steps.congruence` pairs rows of registers with nodes, by induction over the steps.
4. `meanings` proves each guess that was used, on all members.

If any of these fails, `search` looks for a counterexample.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from bnlogic.aig.conjunctions import Conjunctions
from bnlogic.hierarchy.program import Hierarchy
from bnlogic.models.network import Network
from bnlogic.models.pairing import Pairing
from bnlogic.numbers.forms import Form
from bnlogic.steps.clocked import clocked_timings
from bnlogic.steps.congruence import Congruence
from bnlogic.steps.netlist import Netlist
from bnlogic.steps.skeleton import OperationInstance, Skeleton
from bnlogic.steps.unclocked import step_at_rest
from bnlogic.steps.wiring import Unsettled, Values, WiredStretch
from verifier.checks.equivalence.blocks.meanings import Meanings
from verifier.checks.equivalence.outcomes import Proof, Refutation, Settings, Wired
from verifier.engines.solvers.combinational import find_quickly
from verifier.evidence.replay import Replay
from verifier.evidence.sampling import Sample, sample_network, sample_rounds
from verifier.formats.names import quoted
from verifier.results import Delay
from verifier.runtime.effort import simulates

BY_BLOCKS = "induction with a lemma for each block"

_MAX_LOOSE_SYMBOLS = 2 * 10**7
_MAX_TIMINGS = 8
# A round of the network may lower each rule outside the calls so often.
_LOWERINGS_OF_A_RULE = 16
_ROUNDS_SAMPLED = 20_000


class BlockRoute:
    def __init__(self, pairing: Pairing, settings: Settings) -> None:
        self._pairing, self._settings = pairing, settings
        self._sides = ours, theirs = sorted(pairing.sides, key=lambda side: side.form is None)
        assert isinstance(ours.model, Hierarchy) and isinstance(theirs.model, Network)
        self.program, self._network = ours.model, theirs.model
        self._unsettled: OperationInstance | None = None
        # Why there is no proof.
        self.obstacle = "no clock was found that keeps the network's pace"

    def decide(self) -> Proof | Refutation | None:
        self._settings.progress("simulating each block")
        self._meanings = meanings = Meanings(self.program, self._network, self._settings)
        if not meanings.of or meanings.loose[self.program.top] > _MAX_LOOSE_SYMBOLS:
            self.obstacle = "most of the program is in no block that takes and gives whole numbers"
            return None
        plans = {block: each.plan for block, each in meanings.of.items()}
        best: tuple[int, Netlist, Congruence] | None = None
        for netlist in self._netlists():
            self._settings.progress("pairing registers with nodes")
            congruence = Congruence(netlist, self._network, plans)
            if find_quickly(congruence.aig, congruence.differs, self._settings.choice) is None:
                return self._by_lemmas(netlist, congruence)
            self.obstacle = "the instances are not wired as the network's operations are"
            # A first cut that explains the first values is the one that the program was built for.
            if best is None or congruence.strays < best[0]:
                best = congruence.strays, netlist, congruence
            if not netlist.step.alignment or 2 * congruence.strays < len(netlist.rows):
                break
        if refutation := best and self._refuted(*best[1:]):
            return refutation
        return self._by_replays(self._unsettled) if self._unsettled and not best else None

    def _netlists(self) -> Iterator[Netlist]:
        self._settings.progress("finding the program's clock")
        delays = {block: each.function.delay for block, each in self._meanings.of.items()}
        skeleton = Skeleton(self.program, delays, Form(self._network.system).width)
        budget = _LOWERINGS_OF_A_RULE * len(skeleton.program.rules)
        slowest = max(each.function.settling_time for each in self._meanings.of.values())
        values = Values(skeleton, Conjunctions())
        if step := step_at_rest(values, self._network, slowest, budget):
            yield Netlist(values, step, *self._sides)
        timings = clocked_timings(skeleton.program, self._network.attention, budget)
        for timing in islice(timings, _MAX_TIMINGS):
            self._settings.progress("following the wiring through a step")
            values = Values(skeleton, graph := Conjunctions())
            wired = replace(timing, stretch=partial(WiredStretch, values))
            try:
                steps = wired.lower(graph, partial(_fresh_leaf, graph))
            except Unsettled as early:
                self._note_unsettled(skeleton.calls[early.call])
                continue
            yield from (Netlist(values, step, *self._sides) for step in steps)

    def _note_unsettled(self, call: OperationInstance) -> None:
        if self._unsettled is None:
            self._unsettled, placement = call, call.placement
            self.obstacle = (
                f"instance {quoted(placement.name)} on line {placement.line} {_early(call)}"
            )

    def _by_lemmas(self, netlist: Netlist, congruence: Congruence) -> Proof | Refutation | None:
        meanings, used = self._meanings, netlist.blocks()
        for at, block in enumerate(sorted(used, key=lambda x: (meanings.of[x].fit, x.size))):
            self._settings.established(f"the wiring is right, and {at} of {len(used)} blocks are")
            if meanings.flaw(block):
                lines = ", ".join(str(line) for line, _ in meanings.suspect_rules(block))
                self.obstacle = f"block {quoted(block.name)} {meanings.verdict_on(block)}"
                self.obstacle += f" (see line {lines})" * bool(lines)
                return self._refuted(netlist, congruence)
        step, always = netlist.step, self._network.attention.is_unconditional
        basis = Wired(self._network, netlist, congruence.stages[-1], meanings.of)
        partner = step.alignment.left_round if step.alignment else None
        if always:
            delay = Delay(step.delay, partner is not None)
            return Proof(BY_BLOCKS, delay, Sample(), None, basis)
        from verifier.checks.equivalence.translation.lifting import network_printing
        from verifier.checks.equivalence.translation.problem import Translation

        seen = sample_network(self._pairing, self._sides[1], partner)
        printing = partial(network_printing, Translation(self._pairing))
        return Proof(BY_BLOCKS, Delay(step.delay, False), seen, printing, basis)

    def _refuted(self, netlist: Netlist, congruence: Congruence) -> Refutation | None:
        # A proof is spared the loading of NumPy.
        from verifier.checks.equivalence.blocks.batches import NetlistBatches
        from verifier.checks.equivalence.blocks.blame import BlockBlame
        from verifier.checks.equivalence.blocks.search import differing_inputs

        settings, meanings, (ours, theirs) = self._settings, self._meanings, self._sides
        settings.established(self.obstacle)
        settings.progress("simulating")
        batches = NetlistBatches(netlist, meanings.of, Form(self._network.system).width)
        blame = BlockBlame(ours, theirs, netlist, batches, meanings, congruence.stages)
        found = differing_inputs(netlist, batches, theirs, meanings.failing_operands())
        for given, steps in found if simulates() else ():
            settings.progress("replaying a counterexample")
            replay = Replay(self._pairing, given, settings.first)
            if difference := replay.advance(netlist.step.rounds_within(steps + 1)).difference:
                return Refutation("simulation", difference, blame.locate)
        return None

    def _by_replays(self, call: OperationInstance) -> Refutation | None:
        """A result that is read too early may be a glitch, which only a plain run shows."""
        from verifier.checks.equivalence.blocks.blame import instance_cause

        self._settings.established(self.obstacle)
        self._settings.progress("simulating")
        difference = sample_rounds(self._pairing, self._settings.first, _ROUNDS_SAMPLED).difference
        form = Form(self._network.system)
        cause = instance_cause(self.program.source, call.placement, form, f"it {_early(call)}")
        if difference is None:
            return None
        return Refutation("simulation", difference, lambda _: (None, (cause,)))


def _fresh_leaf(graph: Conjunctions, _: int) -> int:
    return graph.leaf()


def _early(call: OperationInstance) -> str:
    return f"is read before its operands have held still for the {call.delay} rounds that it takes"

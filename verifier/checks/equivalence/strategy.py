"""Chooses how a pair is decided: by its structure where that helps, and else by the engines."""

from dataclasses import replace
from functools import partial

from bnlogic.aig.transition import TransitionSystem
from bnlogic.hierarchy.program import Hierarchy
from bnlogic.lowering.pair import lower_pair
from bnlogic.models.network import Network
from bnlogic.models.pairing import Kind, Pairing, Side, pair
from bnlogic.models.program import BooleanModel, Program
from bnlogic.models.sc import plain_program
from bnlogic.onehot.stored import with_blocks_as_built
from bnlogic.products.alignment import Alignment, scheduled_delay
from bnlogic.products.stalling import printing_system
from bnlogic.translate.boolean_forms import as_program
from bnlogic.translate.recovery import recover_program
from verifier.checks.equivalence.outcomes import Indirect, Outcome, Proof, Refutation, Settings
from verifier.checks.equivalence.sequential import search
from verifier.errors import Undecided
from verifier.evidence.replay import Replay, steps_within
from verifier.evidence.sampling import Sample, sample, sample_network, sample_rounds
from verifier.formats.blocks.reader import MAX_FLAT_SYMBOLS, flat
from verifier.results import Delay
from verifier.runtime.effort import Budget

# Lowering a pair round by round costs about as much as simulating so many of its rounds.
_ROUNDS_BEFORE_LOWERING = {Kind.IN_S: 4000, Kind.NETWORKS: 200}
_WORTH_SAMPLING_FIRST = 5000
_STRUCTURAL_SAMPLE_SECONDS = 0.05
_LAST_SAMPLE_SECONDS, _LAST_INPUTS = 30, 4
_MAX_FLATTENED = Budget("blocks.symbols_flattened", MAX_FLAT_SYMBOLS)
# With so few inputs the general search is quick, and its proof needs no third model.
_FEW_INPUTS = Budget("equivalence.few_inputs", 2**10)


def decide_pair(pairing: Pairing, settings: Settings) -> Outcome:
    if any(isinstance(side.model, Hierarchy) for side in pairing.sides):
        return _with_blocks(pairing, settings)
    outcome: Outcome | None = None
    if pairing.kind is Kind.NETWORKS:
        outcome = _structural(pairing, settings)
        if outcome is None and not pairing.is_plain:
            from verifier.checks.equivalence.bounded import decide_unrolled

            outcome = decide_unrolled(pairing, settings)
    elif pairing.kind is Kind.IN_S:
        outcome = _in_s(pairing, settings)
    cost = sum(side.model.round_cost for side in pairing.sides)
    if outcome is None and pairing.kind in _ROUNDS_BEFORE_LOWERING and cost > _WORTH_SAMPLING_FIRST:
        settings.progress("simulating")
        seen = sample_rounds(pairing, settings.first, _ROUNDS_BEFORE_LOWERING[pairing.kind])
        if seen.difference is not None:
            return Refutation("simulation", seen.difference)
    return outcome or search(pairing, settings)


def _in_s(pairing: Pairing, settings: Settings) -> Proof | Refutation | None:
    """The route for translations takes a BNL program, so any other model on bits is given one."""
    bits = next(side for side in pairing.sides if side.form)
    model = bits.model
    if program := plain_program(model):
        side = replace(bits, model=program)
        left, right = (side if each is bits else each for each in pairing.sides)
        return _matched(replace(pairing, left=left, right=right), settings)
    if isinstance(model, Network):
        program = recover_program(model)
        return _by_way_of(program, len(model.nodes), pairing, settings) if program else None
    assert isinstance(model, BooleanModel)
    if pairing.domain.all_inputs(len(bits.inputs), _FEW_INPUTS.value) is not None:
        return None
    return _by_way_of(as_program(model).program, 1, pairing, settings)


def _with_blocks(pairing: Pairing, settings: Settings) -> Outcome:
    """What the blocks leave open is decided on the flat copy, if that is within the limit."""
    from verifier.checks.equivalence.blocks.route import BlockRoute

    route = BlockRoute(pairing, settings)
    if outcome := route.decide():
        return outcome
    if route.program.size > _MAX_FLATTENED.value:
        # The route simulates nothing where it finds no step, and draws no assumption's inputs.
        settings.progress("simulating")
        rounds = min(
            _ROUNDS_BEFORE_LOWERING[Kind.IN_S], steps_within(pairing, _LAST_SAMPLE_SECONDS)
        )
        if difference := sample_rounds(pairing, settings.first, rounds, _LAST_INPUTS).difference:
            return Refutation("simulation", difference)
        raise Undecided(f"{route.obstacle}; no run was found that shows a difference")
    settings.progress("flattening")
    left, right = (replace(side, model=flat(side.model)) for side in pairing.sides)
    return decide_pair(with_blocks_as_built(replace(pairing, left=left, right=right)), settings)


def _matched(pairing: Pairing, settings: Settings) -> Proof | Refutation | None:
    from verifier.checks.equivalence.translation.route import match

    return match(pairing, settings)


def _structural(pairing: Pairing, settings: Settings) -> Outcome | None:
    from verifier.checks.equivalence.structural import run_in_step, sampled_difference

    if difference := sample(pairing, settings.first, _STRUCTURAL_SAMPLE_SECONDS).difference:
        return Refutation("simulation", difference)
    method = run_in_step(pairing, settings)
    if method is None:
        large = pairing.left.model.round_cost > _WORTH_SAMPLING_FIRST
        difference = sampled_difference(pairing, settings.first) if large else None
        return None if difference is None else Refutation("simulation", difference)
    always = pairing.left.model.attention.is_unconditional
    printing = None if always else partial(_printing, pairing)
    seen = sample_network(pairing, pairing.left, None)
    in_step = Alignment((0, 0), (1, 1), (), ((0, 0),))
    return Proof(method, Delay(1, True), seen, printing, in_step)


def _printing(pairing: Pairing) -> TransitionSystem:
    lowered = lower_pair(pairing)
    return printing_system(lowered.aig, lowered.parameters, lowered.left)


def _by_way_of(
    program: Program, slowdown: int, pairing: Pairing, settings: Settings
) -> Proof | Refutation | None:
    """Decide a network against a model that computes on its bits, by way of a program that is
    equivalent to the first in S and to the second bit for bit. One round of the program takes that
    model at most `slowdown` rounds.
    """
    bits, numbers = sorted(pairing.sides, key=lambda side: side.form is None)
    # The second link pairs by position, so the first must place the bits in the same way.
    ends = (bits.model.inputs, program.inputs), (bits.model.printed, program.printed)
    inputs, outputs = (
        tuple(tuple(place[node] for node in group) for group in groups)
        for groups, (nodes, predicates) in zip((bits.inputs, bits.outputs), ends, strict=True)
        for place in [dict(zip(nodes, predicates, strict=True))]
    )
    middle = Side(program, inputs, outputs, bits.input_names, bits.output_names, bits.form)
    quiet = Settings(settings.first, settings.choice, progress=settings.progress)
    first = _matched(replace(pairing, left=middle, right=numbers), quiet)
    if isinstance(first, Refutation):
        latest = first.difference.last_round
        replay = Replay(pairing, first.difference.input, settings.first)
        difference = replay.advance((latest + 2) * slowdown, first.difference.index + 1).difference
        return None if difference is None else Refutation(first.method, difference)
    if first is None:
        return None
    settings.progress("proving the second link")
    second = search(pair(program, bits.model), quiet)
    if not isinstance(second, Proof):
        return None
    # The program prints in round 0 only if the model on bits does, so the two ratios multiply.
    delay = Delay(first.delay.value * second.delay.value, False)
    attentions = [side.model.attention for side in pairing.sides]
    if all(attention.is_unconditional for attention in attentions):
        delay = Delay(scheduled_delay(attentions[0].schedule, attentions[1].schedule), True)
    method = f"{first.method}, then {second.method}"
    return Proof(
        method, delay, Sample(), None if first.sample.rounds else first.printing, Indirect()
    )

"""A difference as a counterexample: on which input, where, why, and how to see it again."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from bnlogic.hierarchy.runs import run_of
from bnlogic.models import simulator
from bnlogic.models.base import Model
from bnlogic.models.conditions import agreement
from bnlogic.models.network import Network
from bnlogic.models.pairing import Kind, Pairing, Side
from bnlogic.models.sc import ScProgram
from bnlogic.numbers.ieee import is_finite
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from verifier.evidence import rounding
from verifier.evidence.display import ShownRun, number_or_bits, output_values, run_arguments
from verifier.evidence.edits import edit_behind, gap
from verifier.evidence.output_rounds import only_timing_differs
from verifier.evidence.replay import Difference, steps_within
from verifier.formats.models import attention_line, rule_text
from verifier.formats.names import quoted
from verifier.formats.sc import terminal_text
from verifier.results import Cause, Counterexample, Output, Value

DEFAULT_ROUNDS = 20

_SECONDS = 2
# Following exact values beside the rounded ones costs about this many plain rounds.
_BLAME_COST = 5
_OPERANDS_SHOWN = 12
_STEPS_SHOWN = 8
_RULE_LENGTH = 300
_TRACED_ROUNDS = 1000
_TRACED_NAMES = 500


def counterexample(pairing: Pairing, difference: Difference) -> Counterexample:
    """The difference as a counterexample, without its causes, which take longer to find."""
    naming = replace(pairing.naming_side, rounds_into=None)
    inputs = zip(naming.model.input_names, naming.own_inputs(difference.input), strict=True)
    sides = list(zip(pairing.sides, difference.outputs, strict=True))
    left, right = (_shown(pairing, side, output) for side, output in sides)
    positions = _differing_positions(pairing, difference)
    return Counterexample(
        input=dict(inputs),
        index=difference.index,
        left=left,
        right=right,
        replayed=difference.replayed,
        replay=tuple(_replay_arguments(side, difference, output) for side, output in sides),
        _differing=tuple(_named(side, output, positions) for side, output in sides),
    )


def causes(pairing: Pairing, difference: Difference) -> tuple[Cause, ...]:
    """What is behind a difference: the attention if only the output rounds differ. Else the rules
    in which two networks differ, or the rounding steps behind the difference, or failing those the
    rules that gave the outputs.
    """
    position = _differing_positions(pairing, difference)[0]
    affordable = steps_within(pairing, _SECONDS)
    if only_timing_differs(pairing, difference, affordable):
        why = "the printed variables agree up to there, so only the output rounds differ"
        return tuple(
            _attention_cause(side.model, f"output {difference.index} is in round {x.round}", why)
            for side, x in zip(pairing.sides, difference.outputs, strict=True)
            if x
        )
    rounded: list[Cause] = []
    plain: list[Cause] = []
    # What each network would print without rounding, where that is known.
    exact: list[list[Number]] = []
    for index, (side, output) in enumerate(zip(pairing.sides, difference.outputs, strict=True)):
        model, inputs = side.model, side.own_inputs(difference.input)
        if output is None:
            outputs = "no output" if difference.index == 0 else "no further output"
            plain.append(_attention_cause(model, f"gives {outputs} on this input"))
        elif None not in difference.outputs and output.round <= affordable:
            variable = _differing_variable(pairing, difference, index, position)
            plain.append(firing(model, inputs, variable, output.round))
        if isinstance(model, Network):
            suspects = side.outputs[position] if None not in difference.outputs else model.watched
            last = max(each.round for each in difference.outputs if each)
            round = output.round if output else last
            if round * _BLAME_COST <= affordable:
                blamed = rounding.blame(model, inputs, round)
                rounded += islice(rounding_causes(model, blamed, round, list(suspects)), 1)
                exact += _unrounded(model, output, blamed) if output else []
    if pairing.kind is Kind.NETWORKS and len(exact) == 2:
        if not pairing.agrees(*exact):
            return _edit_causes(pairing, difference) or tuple(plain)
        # Near a tie the last rounding tips the balance, but it is an edit that led there.
        if _is_mostly_exact(pairing, difference, exact):
            return _edit_causes(pairing, difference) or tuple(rounded or plain)
    return tuple(rounded + plain if None in difference.outputs else rounded or plain)


def _unrounded(
    network: Network, output: simulator.RawOutput, blamed: dict[int, rounding.Blame]
) -> list[list[Number]]:
    """The output in exact arithmetic, or nothing if that is unknown or a value has overflowed."""
    pairs = zip(network.printed, output.values, strict=True)
    values = [blamed[node].exact if node in blamed else value for node, value in pairs]
    known = [value for value in values if value is not None]
    return [known] if len(known) == len(values) and all(map(is_finite, output.values)) else []


def _is_mostly_exact(pairing: Pairing, difference: Difference, exact: list[list[Number]]) -> bool:
    """Whether the exact outputs are further from each other than from the rounded ones."""
    ours, theirs = (side.observed(x) for side, x in zip(pairing.sides, exact, strict=True))
    apart = max(gap(a or 0, b or 0) for a, b in zip(ours, theirs, strict=True))
    printed = (output.values for output in difference.outputs if output)
    return all(max(map(gap, x, y)) < apart for x, y in zip(exact, printed, strict=True))


def _edit_causes(pairing: Pairing, difference: Difference) -> tuple[Cause, ...]:
    """The two rules behind the output that differs most, if the networks print in one round."""
    left, right = difference.outputs
    if left is None or right is None or left.round != right.round:
        return ()
    ours, theirs = pairing.left.observed(left.values), pairing.right.observed(right.values)
    position = max(range(len(ours)), key=lambda at: gap(ours[at] or 0, theirs[at] or 0))
    networks = [side.model for side in pairing.sides if isinstance(side.model, Network)]
    inputs = [side.own_inputs(difference.input) for side in pairing.sides]
    printed = [side.outputs[position][0] for side in pairing.sides]
    if (edit := edit_behind(networks, inputs, printed, left.round)) is None:
        return ()
    causes = []
    for network, given, node, changes in zip(
        networks, inputs, edit.nodes, edit.changes, strict=True
    ):
        cause = firing(network, given, node, edit.round)
        causes.append(replace(cause, steps=(*cause.steps, *changes)))
    return tuple(causes)


def _attention_cause(model: Model, *steps: str) -> Cause:
    return Cause(model.source, model.attention_at, attention_line(model)[:_RULE_LENGTH], steps)


def shown_runs(pairing: Pairing, difference: Difference, example: Counterexample) -> list[ShownRun]:
    causes, parting = example.causes, example.divergence
    position, runs = _differing_positions(pairing, difference)[0], []
    latest = difference.last_round
    for index, (side, output) in enumerate(zip(pairing.sides, difference.outputs, strict=True)):
        model, lines = side.model, {x.line for x in causes if x.file == side.model.source}
        focus: int | None = _differing_variable(pairing, difference, index, position)
        if None in difference.outputs:
            focus = min(model.watched, default=None)
        blamed = [x for x in model.listed if model.lines[x] in lines] if model.lines else []
        inputs, last = side.own_inputs(difference.input), output.round if output else latest
        origin = None
        if parting and parting.register and parting.round is not None:
            name, round = (
                (parting.register, parting.program_round)
                if side.form
                else (parting.node, parting.round)
            )
            variable = next((x for x in model.listed if model.names[x] == name), None)
            if variable is not None and round is not None and round <= last:
                origin = variable, round
        runs.append(ShownRun(model, inputs, last, focus, blamed, side.form, origin))
    return runs


def _shown(pairing: Pairing, side: Side, output: simulator.RawOutput | None) -> Output | None:
    if output is None:
        return None
    in_binary = pairing.kind is Kind.IN_BINARY
    return Output(
        output.round, output.values if in_binary else output_values(side.model, output.values)
    )


def _differing_positions(pairing: Pairing, difference: Difference) -> list[int]:
    left, right = difference.outputs
    if left is None or right is None:
        return list(range(len(pairing.left.outputs)))
    pairs = list(
        zip(pairing.left.observed(left.values), pairing.right.observed(right.values), strict=True)
    )
    if pairing.is_relaxed:
        near = agreement(1, pairing.within or 0, False)
        far = [at for at, (a, b) in enumerate(pairs) if not near.holds([a or 0, b or 0])]
        return far if far and not pairing.same_argmax else list(range(len(pairs)))
    return [position for position, (ours, theirs) in enumerate(pairs) if ours != theirs]


def _named(
    side: Side, output: simulator.RawOutput | None, positions: list[int]
) -> tuple[tuple[str, Value], ...]:
    if output is None:
        return ()
    value = dict(zip(side.model.printed, output.values, strict=True))
    groups = [
        (side.output_names[at], [value[each] for each in side.outputs[at]]) for at in positions
    ]
    return tuple((name, number_or_bits(side.form, x) if side.form else x[0]) for name, x in groups)


def _differing_variable(pairing: Pairing, difference: Difference, index: int, position: int) -> int:
    """One side's variable for an output that differs: in a one-hot form, the first wrong bit."""
    side, other = pairing.sides[index], pairing.sides[1 - index]
    ours, theirs = difference.outputs[index], difference.outputs[1 - index]
    variables = side.outputs[position]
    if side.form is None or ours is None or theirs is None:
        return variables[0]
    value = dict(zip(side.model.printed, ours.values, strict=True))
    wanted = side.form.encode(other.observed(theirs.values)[position] or 0)
    return next(each for each, bit in zip(variables, wanted, strict=True) if value[each] != bit)


def firing(model: Model, inputs: Sequence[Number], variable: int, round: int) -> Cause:
    run = run_of(model, inputs)
    if round == 0 and isinstance(model, ScProgram) and variable in model.terminal_lines:
        step = _gives(run, run.state[variable], 0, model.derived_from(variable))
        text = _shortened(terminal_text(model, variable))
        return Cause(model.source, model.terminal_lines[variable], text, (step,))
    if variable >= len(model.state_names):
        run.advance_to(round)
        step = _gives(run, run.state[variable], round, model.derived_from(variable))
    elif round == 0:
        start = "input" if variable in model.inputs else "initial value"
        step = f"round 0 shows its {start}, {compact_text(run.state[variable])}"
    else:
        run.advance_to(round - 1)
        step = _gives(run, model.fire(variable, run.state), round, model.sources(variable))
    return rule_cause(model, variable, step)


def _gives(run: simulator.Run, value: Number, round: int, sources: Collection[int]) -> str:
    operands = [
        f"{quoted(run.model.names[x])} = {compact_text(run.state[x])}"
        for x in sorted(sources)[:_OPERANDS_SHOWN]
    ]
    listed = ", ".join(operands + ["..."] * (len(sources) > _OPERANDS_SHOWN))
    result = f"gives {compact_text(value)} in round {round}"
    return f"{result}, from {listed}" if listed else result


def rounding_causes(
    network: Network, blamed: dict[int, rounding.Blame], round: int, suspects: list[int]
) -> Iterator[Cause]:
    for suspect in filter(blamed.__contains__, suspects):
        step = blamed[suspect].origin
        sentences = rounding.rounded_operations(network, step.node, step.operands)
        if (more := len(sentences) - _STEPS_SHOWN) > 0:
            sentences[_STEPS_SHOWN:] = [f"and {more:,} more"]
        if (step.node, step.round) != (suspect, round):
            reached = quoted(network.names[suspect])
            sentences.append(
                f"that was in round {step.round}, and reaches {reached} in round {round}"
            )
        yield rule_cause(network, step.node, *sentences)


def rule_cause(model: Model, variable: int, *steps: str) -> Cause:
    text = _shortened(rule_text(model, variable))
    return Cause(model.source, model.lines[variable] if model.lines else None, text, steps)


def _shortened(text: str) -> str:
    return text if len(text) <= _RULE_LENGTH else f"{text[:_RULE_LENGTH]} ..."


def _replay_arguments(
    side: Side, difference: Difference, output: simulator.RawOutput | None
) -> tuple[str, ...]:
    arguments = run_arguments(side.model, side.own_inputs(difference.input))
    if output is None:
        return (
            (*arguments, "--outputs", str(difference.index + 1))
            if difference.replayed
            else (*arguments,)
        )
    return (*arguments, *replay_flags(side.model, output.round))


def replay_flags(model: Model, round: int) -> list[str]:
    readable = round <= _TRACED_ROUNDS and len(model.names) <= _TRACED_NAMES
    return ["--rounds", str(round)] * (round > DEFAULT_ROUNDS) + ["--trace"] * readable

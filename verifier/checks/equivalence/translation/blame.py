"""Says where a program and a network part: the node, the operation, and the rules at fault.

This explains a verdict, and has no part in reaching one.
"""

from dataclasses import replace
from fractions import Fraction

from bnlogic.models.dataflow import Applied
from bnlogic.models.operations import Add, Multiply
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from verifier.checks.equivalence.translation.cut_points import CutPoints
from verifier.checks.equivalence.translation.edits import Departure, first_edit
from verifier.checks.equivalence.translation.parting import Parting
from verifier.checks.equivalence.translation.problem import Claims, Translation
from verifier.checks.equivalence.translation.registers import Registers
from verifier.evidence.explanation import rule_cause
from verifier.evidence.output_rounds import only_timing_differs
from verifier.evidence.replay import Difference, steps_within
from verifier.formats.names import quoted
from verifier.results import Cause, Divergence

_STEPS_FOLLOWED = 1000
_SECONDS = 2.0
_RULES_NAMED = 4
_ADVICE = "if the network is right, translate it again"
_LACKED = "this is the first rule that the network lacks"

Blame = tuple[Divergence, tuple[Cause, ...]]


def locate(
    registers: Registers, cut_points: CutPoints, has_our_blocks: bool, difference: Difference
) -> Blame | None:
    claims, translation = registers.claims, registers.claims.translation
    pairing = translation.pairing
    if only_timing_differs(pairing, difference, steps_within(pairing, _SECONDS)):
        return None
    if has_our_blocks and registers.unexplained and (found := _by_structure(claims)):
        return found
    registers.close_at_zero()
    guessed = registers.guess_roughly()
    output = difference.outputs[pairing.right is translation.network_side]
    steps = min(output.round + 2, _STEPS_FOLLOWED) if output else _STEPS_FOLLOWED
    if (parting := Parting.find(claims, difference.input, steps)) is None:
        return None
    view, (node, value, is_printed) = parting.view, parting.spot
    # The code of a node that is always wrong is a guess, until a rule is found that mends it.
    is_read = is_printed or node not in guessed or bool(parting.suspects)
    actual = view.decoded(value, parting.bits.values()) if is_read else None
    register = view.wrong_bits(value, parting.bits)[0]
    inputs = translation.program_side.own_inputs(difference.input)
    divergence = Divergence(
        translation.network.names[node],
        None,
        parting.round,
        expected=Fraction(view.member(value)),
        actual=None if actual is None else Fraction(actual),
        register=None if is_printed else translation.program.names[register],
        program_round=None
        if is_printed
        else claims.step.round_after(view.frame.number + 1, inputs),
    )
    where = (
        f"the two part at node {quoted(divergence.node)} in round {parting.round}: it is "
        f"{compact_text(view.member(value))} here and {_text(actual, is_read)} in the program"
    )
    sentence, edit = f"the program {'prints' if is_printed else 'starts with'} another value", None
    if translation.dataflow.operands(value):
        ends = {predicate: literal for predicate, (literal, _) in parting.bits.items()}
        edit = first_edit(claims, [value], ends) if has_our_blocks else None
        divergence, sentence = _operation(parting, cut_points, edit, is_read, divergence)
    rules = {edit.rule: _LACKED} if edit and edit.rule is not None else {}
    for at, (rule, _) in enumerate(() if rules else parting.suspects[:_RULES_NAMED]):
        rules[rule] = f"the other value of this rule {'too ' * bool(at)}would make the node right"
    when = divergence.program_round
    rules.setdefault(
        register, f"this bit is {'printed wrong' if when is None else f'wrong in round {when:,}'}"
    )
    causes = [rule_cause(translation.program, rule, why) for rule, why in rules.items()]
    return divergence, (rule_cause(translation.network, node, where, sentence, _ADVICE), *causes)


def _operation(
    parting: Parting,
    cut_points: CutPoints,
    edit: Departure | None,
    is_read: bool,
    of_node: Divergence,
) -> tuple[Divergence, str]:
    view, translation = parting.view, parting.view.claims.translation
    cut_points.find_all([parting.spot.value])
    value = edit.value if edit and edit.value else parting.first_wrong_value(cut_points)
    definition = translation.dataflow.definitions[value]
    assert isinstance(definition, Applied)
    sign = {Add: " + ", Multiply: " * "}.get(type(definition.operation))
    operands = [view.member(x) for x in definition.operands][: 2 if sign else 1]
    texts = list(map(compact_text, operands))
    applied = sign.join(texts) if sign else f"the activation of {texts[0]}"
    bits = parting.bits_of(value, cut_points) if is_read else {}
    expected, actual = view.member(value), view.decoded(value, bits.values()) if bits else None
    name = _name(translation, value, parting.spot.node)
    told = replace(
        of_node,
        operation=name,
        operands=tuple(map(Fraction, operands)),
        expected=Fraction(expected),
        actual=None if actual is None else Fraction(actual),
    )
    theirs = _text(actual, bool(bits))
    return (
        told,
        f"in operation {name}, {applied} is {compact_text(expected)} and the program has {theirs}",
    )


def _by_structure(claims: Claims) -> Blame | None:
    """Blame the first operation that differs in shape. This serves an edited copy of our own
    program whose registers are unknown.
    """
    translation = claims.translation
    ends = {predicate: x.following for predicate, x in claims.step.registers.items()}
    value, rule = first_edit(claims, list(map(claims.following, translation.nodes)), ends)
    if value is None:
        return None
    node, name = translation.place_of(value)
    where = f"the two part at node {quoted(translation.network.names[node])}"
    sentence = f"the program has something else for operation {name}"
    causes = [rule_cause(translation.network, node, where, sentence, _ADVICE)]
    causes += [] if rule is None else [rule_cause(translation.program, rule, _LACKED)]
    return Divergence(translation.network.names[node], name, None), tuple(causes)


def _name(translation: Translation, value: int, node: int) -> str:
    """Equal operations are computed once, so the value may be named after another node."""
    own, name = translation.place_of(value)
    return name if own == node else translation.name_of(value)


def _text(number: Number | None, is_read: bool) -> str:
    return (
        "something else" if not is_read else "no number" if number is None else compact_text(number)
    )

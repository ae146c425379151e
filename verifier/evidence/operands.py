"""A failed run of an arithmetic program or an IEEE unit, as a counterexample."""

from collections.abc import Sequence

from bnlogic.aig.aig import Aig
from bnlogic.aig.sequential import Stimulus
from bnlogic.models.halting import NotHalting
from bnlogic.models.operations import Plan, value_of
from bnlogic.models.program import BooleanModel
from bnlogic.models.simulator import RawOutput
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import IeeeSystem, is_finite, real
from bnlogic.numbers.rounding import neighbours
from bnlogic.numbers.system import Number
from bnlogic.onehot.programs import OPERAND_NAMES
from bnlogic.products.unit import Unit
from bnlogic.reference.ieee import IeeeCircuits
from verifier.evidence.display import (
    ROUNDS_AFTER,
    ShownRun,
    number_or_bits,
    path_argument,
    run_arguments,
)
from verifier.results import ArithCounterexample, Cause


def counterexample(
    program: BooleanModel,
    plan: Plan,
    form: Form,
    bits: Sequence[Number],
    expected: Number,
    outcome: RawOutput | NotHalting,
) -> ArithCounterexample:
    numbers = [form.decode(each) or 0 for each in form.split(bits)]
    output = outcome if isinstance(outcome, RawOutput) else outcome.output
    result_form, exact = Form(form.system), _unrounded(plan, numbers)
    digits = {"expected": _digits(result_form, result_form.encode(expected))}
    if output is not None:
        digits["got"] = _digits(result_form, output.values)
    if form.raw:
        digits[OPERAND_NAMES[0]] = _digits(form, bits)
    return ArithCounterexample(
        input=dict(zip(OPERAND_NAMES, numbers, strict=False)),
        expected=expected,
        got=None if output is None else number_or_bits(result_form, output.values),
        reason="wrong-result" if isinstance(outcome, RawOutput) else outcome.reason.value,
        round=outcome.round,
        exact=exact,
        neighbours=neighbours(form.system, exact),
        digits=digits,
        replay=(*run_arguments(program, bits), "--rounds", str(outcome.round)),
    )


def unit_counterexample(
    unit: Unit,
    system: IeeeSystem,
    multiplies: bool,
    stimulus: Stimulus,
    values: Sequence[Number],
    expected: Number,
) -> ArithCounterexample:
    """A unit's failed run as a counterexample. `values` are those of a, b and the unit's result."""
    a, b, got = values
    finite, cycle = is_finite(a) and is_finite(b), len(stimulus.inputs) - 1
    exact = (real(a) * real(b) if multiplies else real(a) + real(b)) if finite else expected
    applied = stimulus.inputs[cycle - unit.latency]
    bits = {x: [applied[at] for at in port] for x, port in zip("ab", unit.operands, strict=True)}
    bits["expected"] = IeeeCircuits(Aig(), system).constant(expected).bits
    bits["got"] = unit.result_of(stimulus)
    rows = ",".join("".join(map(str, row)) for row in (stimulus.start, *stimulus.inputs) if row)
    return ArithCounterexample(
        input={"a": a, "b": b},
        expected=expected,
        got=got,
        reason="wrong-result",
        round=cycle,
        exact=exact,
        neighbours=neighbours(system, exact) if finite else (None, None),
        digits={name: _hex(word) for name, word in bits.items()},
        replay=("run", path_argument(unit.circuit.source), "--input", rows, "--rounds", str(cycle)),
    )


def _hex(bits: Sequence[int]) -> str:
    return f"0x{sum(bit << place for place, bit in enumerate(bits)):0{-(-len(bits) // 4)}x}"


def blamed_rules(program: BooleanModel, rules: Sequence[int]) -> tuple[Cause, ...]:
    from verifier.evidence.explanation import rule_cause

    step = "with this predicate stuck at its other value, the result is right"
    return tuple(rule_cause(program, rule, step) for rule in rules)


def shown_run(
    program: BooleanModel,
    form: Form,
    bits: Sequence[Number],
    expected: Number,
    outcome: RawOutput | NotHalting,
) -> ShownRun:
    """The failed run for a report, with the first wrong bit as its focus."""
    if isinstance(outcome, NotHalting):
        return ShownRun(program, bits, outcome.round + ROUNDS_AFTER)
    wanted = Form(form.system).encode(expected)
    rows = zip(program.printed, outcome.values, wanted, strict=True)
    return ShownRun(program, bits, outcome.round, next(x for x, got, bit in rows if got != bit))


def _unrounded(plan: Plan, inputs: Sequence[Number]) -> Number:
    results = list(inputs)
    for operation, operands in plan.steps:
        results.append(operation.exact([value_of(each, results) for each in operands]))
    return value_of(plan.result, results)


def _digits(form: Form, bits: Sequence[Number]) -> str:
    """A form's bits as text, as in `-0.2001 × 3^+120`. A group of bits that is not one-hot stands
    in brackets.
    """
    base = form.system.base
    groups = [list(bits[start : start + base]) for start in range(2, form.width, base)]
    digits = [
        str(group.index(1)) if group.count(1) == 1 else f"[{''.join(map(str, group))}]"
        for group in groups
    ]
    exponent, fraction = digits[: form.exponent_digits], digits[form.exponent_digits :]
    whole, space = fraction.pop(0) if form.raw else "0", " " * (base > 10)
    signs = ["+" if bit else "-" for bit in bits[:2]]
    return f"{signs[1]}{whole}.{space.join(fraction)} × {base}^{signs[0]}{space.join(exponent)}"

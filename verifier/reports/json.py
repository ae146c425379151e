"""Results as JSON. Bits and numbers are exact strings, and counts are exact integers."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import singledispatch
from typing import Any

from bnlogic.numbers.text import exact_text
from verifier.errors import InputError, ToolFault
from verifier.results import (
    AbnetExportResult,
    AbnetPredictResult,
    AbnetTrainResult,
    ArithResult,
    AttractorsResult,
    CheckResult,
    Counterexample,
    DynamicsResult,
    EquivResult,
    FixedPointsResult,
    HaltingResult,
    InfoResult,
    Output,
    ProveResult,
    RecheckResult,
    RunResult,
    SuiteResult,
    TransientResult,
    TranslateResult,
    Value,
)


def render(result: object) -> str:
    return json.dumps(fields(result))


@singledispatch
def fields(result: object) -> dict[str, Any]:
    raise TypeError(f"no JSON form for {type(result).__name__}")


@fields.register
def _(error: InputError) -> dict[str, Any]:
    return {"error": {key: getattr(error, key) for key in ("message", "file", "line", "column")}}


@fields.register
def _(fault: ToolFault) -> dict[str, Any]:
    return fields(InputError(f"a fault of the tool: {fault}"))


@fields.register
def _(result: RunResult) -> dict[str, Any]:
    report = {
        "printed": result.printed,
        "outputs": [_output(output) for output in result.outputs],
        "silent": result.silent,
        "notes": result.notes,
    }
    if result.trace is not None:
        report["trace"] = [_state(state) for state in result.trace]
    return report


@fields.register
def _(result: InfoResult) -> dict[str, Any]:
    return {key: value for key, value in asdict(result).items() if value is not None}


@fields.register
def _(result: AbnetTrainResult | AbnetPredictResult) -> dict[str, Any]:
    return asdict(result)


@fields.register
def _(result: AbnetExportResult) -> dict[str, Any]:
    own = {key: value for key, value in vars(result).items() if key != "proof"}
    return (fields(result.proof) if result.proof else {}) | own


def _check(result: CheckResult) -> dict[str, Any]:
    return {
        "verdict": result.verdict,
        "method": result.method,
        "seconds": round(result.seconds, 3),
        "notes": result.notes,
        "established": result.established,
        "certificate": result.certificate,
        "arithmetic": result.arithmetic,
        "fix": _state(result.fix),
        "rounded": result.rounded,
    }


@fields.register
def _(result: RecheckResult) -> dict[str, Any]:
    return vars(result) | _check(result)


@fields.register
def _(result: ProveResult) -> dict[str, Any]:
    report = vars(result) | _check(result)
    if example := result.counterexample:
        report["counterexample"] = asdict(example) | {
            "input": _state(example.input),
            "value": list(map(_text, example.value)),
            "state": _state(example.state),
            "inputs": list(map(_state, example.inputs)),
        }
    return report


@fields.register
def _(result: SuiteResult) -> dict[str, Any]:
    shown = ("name", "verdict", "ok", "file", "line", "run", "status", "reason", "result")
    checks = [
        {key: getattr(check, key) for key in shown} | {"seconds": round(check.seconds, 3)}
        for check in result.checks
    ]
    return _check(result) | {"checks": checks}


@fields.register
def _(result: DynamicsResult) -> dict[str, Any]:
    report = vars(result) | _check(result)
    if isinstance(result, HaltingResult) and (example := result.counterexample):
        report["counterexample"] = asdict(example) | {"input": _state(example.input)}
    if isinstance(result, TransientResult) and result.witness is not None:
        report["witness"] = _state(result.witness)
    if isinstance(result, FixedPointsResult):
        report["states"] = list(map(_state, result.states))
    if isinstance(result, AttractorsResult):
        report["attractors"] = [
            vars(each) | {"states": list(map(_state, each.states)), "truncated": each.truncated}
            for each in result.attractors
        ]
    return report


@fields.register
def _(result: ArithResult) -> dict[str, Any]:
    report = asdict(result) | _check(result)
    if example := result.counterexample:
        report["counterexample"] |= {
            "input": _state(example.input),
            "expected": _text(example.expected),
            "got": None if example.got is None else _text(example.got),
            "exact": _text(example.exact),
            "neighbours": [None if x is None else _text(x) for x in example.neighbours],
        }
    return report


@fields.register
def _(result: EquivResult) -> dict[str, Any]:
    report = _check(result) | {
        "kind": result.kind,
        "first": result.first,
        "assume": result.assume,
        "within": None if result.within is None else _text(result.within),
        "same_argmax": result.same_argmax,
        "delay": result.delay and asdict(result.delay),
        "counterexample": result.counterexample and _counterexample(result.counterexample),
    }
    if isinstance(result, TranslateResult):
        report |= {"written": result.written, "size": result.size, "nodes": result.nodes}
    return report


def _counterexample(counterexample: Counterexample) -> dict[str, Any]:
    return {
        "input": _state(counterexample.input),
        "index": counterexample.index,
        "left": counterexample.left and _output(counterexample.left),
        "right": counterexample.right and _output(counterexample.right),
        "replayed": counterexample.replayed,
        "causes": [asdict(cause) for cause in counterexample.causes],
        "divergence": counterexample.divergence and asdict(counterexample.divergence),
        "replay": counterexample.replay,
    }


def _output(output: Output) -> dict[str, Any]:
    return {"round": output.round, "value": [_text(value) for value in output.value]}


def _state(values: Mapping[str, Value]) -> dict[str, str]:
    return {name: _text(value) for name, value in values.items()}


def _text(value: Value) -> str:
    return value if isinstance(value, str) else exact_text(value)

"""Proofs about programs of Boolean network logic and floating-point neural networks.

The names in `__all__` are the public API. Everything else, `bnlogic` included, may change.
"""

from importlib import import_module

# `verify` handles Ctrl-C only once this module has loaded, so it does without `typing`.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from verifier.api.model import Model, load, parse
    from verifier.api.numbers import NumberSystem
    from verifier.commands.abnet.classifier import ABNetClassifier
    from verifier.commands.abnet.training import abnet_train
    from verifier.commands.abnet.use import abnet_export, abnet_predict
    from verifier.commands.arith import arith
    from verifier.commands.dynamics import attractors, fixed_points, halting, transient
    from verifier.commands.equiv import equiv
    from verifier.commands.explain import explain
    from verifier.commands.info import info
    from verifier.commands.prove import prove
    from verifier.commands.reach import reach
    from verifier.commands.recheck import recheck
    from verifier.commands.run import run
    from verifier.commands.screen import screen
    from verifier.commands.simplify import simplify
    from verifier.commands.translate import translate
    from verifier.errors import InputError, NotProved, ToolFault
    from verifier.results import (
        AbnetCandidate,
        AbnetExportResult,
        AbnetPredictResult,
        AbnetTrainResult,
        ArithCounterexample,
        ArithResult,
        Attractor,
        AttractorGroup,
        AttractorsResult,
        Changes,
        ContrastingInput,
        Counterexample,
        Delay,
        Divergence,
        EquivResult,
        ExplainResult,
        FixedPointsResult,
        HaltingCounterexample,
        HaltingResult,
        InfoResult,
        Lasso,
        Output,
        PointResult,
        ProveCounterexample,
        ProveResult,
        ReachResult,
        RecheckResult,
        RuleChange,
        RunResult,
        ScreenResult,
        SimplifyResult,
        SpecOutcome,
        Status,
        SuiteResult,
        TransientResult,
        TranslateResult,
        Verdict,
    )
    from verifier.suite.assertions import assert_equivalent
    from verifier.suite.running import check

__all__ = [
    "ABNetClassifier",
    "AbnetCandidate",
    "AbnetExportResult",
    "AbnetPredictResult",
    "AbnetTrainResult",
    "ArithCounterexample",
    "ArithResult",
    "Attractor",
    "AttractorGroup",
    "AttractorsResult",
    "Changes",
    "ContrastingInput",
    "Counterexample",
    "Delay",
    "Divergence",
    "EquivResult",
    "ExplainResult",
    "FixedPointsResult",
    "HaltingCounterexample",
    "HaltingResult",
    "InfoResult",
    "InputError",
    "Lasso",
    "Model",
    "NotProved",
    "NumberSystem",
    "Output",
    "PointResult",
    "ProveCounterexample",
    "ProveResult",
    "ReachResult",
    "RecheckResult",
    "RuleChange",
    "RunResult",
    "ScreenResult",
    "SimplifyResult",
    "SpecOutcome",
    "Status",
    "SuiteResult",
    "ToolFault",
    "TransientResult",
    "TranslateResult",
    "Verdict",
    "abnet_export",
    "abnet_predict",
    "abnet_train",
    "arith",
    "assert_equivalent",
    "attractors",
    "check",
    "equiv",
    "explain",
    "fixed_points",
    "halting",
    "info",
    "load",
    "parse",
    "prove",
    "reach",
    "recheck",
    "run",
    "screen",
    "simplify",
    "transient",
    "translate",
]


_HOMES = {
    **dict.fromkeys(("attractors", "fixed_points", "halting", "transient"), "commands.dynamics"),
    **dict.fromkeys(("InputError", "NotProved", "ToolFault"), "errors"),
    **dict.fromkeys(("Model", "load", "parse"), "api.model"),
    "NumberSystem": "api.numbers",
    **dict.fromkeys(("abnet_export", "abnet_predict"), "commands.abnet.use"),
    "ABNetClassifier": "commands.abnet.classifier",
    "abnet_train": "commands.abnet.training",
    "assert_equivalent": "suite.assertions",
    "check": "suite.running",
}


def _load(name: str) -> object:
    """Names are imported on first use, so that a command pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'verifier' has no attribute {name!r}")
    module = _HOMES.get(name) or (f"commands.{name}" if name.islower() else "results")
    found = getattr(import_module(f"verifier.{module}"), name)
    if name.islower():
        found = import_module("verifier.api.arguments").checked(found)
        # Pickle finds a function by its module and name.
        found.__module__ = __name__
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:
    __getattr__ = _load

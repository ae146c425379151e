"""Proofs about programs of Boolean network logic and floating-point neural networks.

The names in `__all__` are the public API. Everything else, `bnlogic` included, may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.commands.arith import arith
    from verifier.commands.dynamics import attractors, fixed_points, halting, transient
    from verifier.commands.equiv import equiv
    from verifier.commands.info import info
    from verifier.commands.run import run
    from verifier.commands.translate import translate
    from verifier.errors import InputError, ToolFault
    from verifier.results import (
        ArithCounterexample,
        ArithResult,
        Attractor,
        AttractorsResult,
        Counterexample,
        Delay,
        Divergence,
        EquivResult,
        FixedPointsResult,
        HaltingCounterexample,
        HaltingResult,
        InfoResult,
        Output,
        RunResult,
        TransientResult,
        TranslateResult,
        Verdict,
    )

__all__ = [
    "ArithCounterexample",
    "ArithResult",
    "Attractor",
    "AttractorsResult",
    "Counterexample",
    "Delay",
    "Divergence",
    "EquivResult",
    "FixedPointsResult",
    "HaltingCounterexample",
    "HaltingResult",
    "InfoResult",
    "InputError",
    "Output",
    "RunResult",
    "ToolFault",
    "TransientResult",
    "TranslateResult",
    "Verdict",
    "arith",
    "attractors",
    "equiv",
    "fixed_points",
    "halting",
    "info",
    "run",
    "transient",
    "translate",
]


def _load(name: str) -> object:
    """Names are imported on first use, so that a command pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'verifier' has no attribute {name!r}")
    if name in ("attractors", "fixed_points", "halting", "transient"):
        module = "commands.dynamics"
    elif name.islower():
        module = f"commands.{name}"
    else:
        module = "errors" if name in ("InputError", "ToolFault") else "results"
    return getattr(import_module(f"verifier.{module}"), name)


if not TYPE_CHECKING:
    __getattr__ = _load

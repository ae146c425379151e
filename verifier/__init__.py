"""Proofs about programs of Boolean network logic and floating-point neural networks.

The names in `__all__` are the public API. Everything else, `bnlogic` included, may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.commands.arith import arith
    from verifier.commands.equiv import equiv
    from verifier.commands.info import info
    from verifier.commands.run import run
    from verifier.commands.translate import translate
    from verifier.errors import InputError, ToolFault
    from verifier.results import (
        ArithCounterexample,
        ArithResult,
        Counterexample,
        Delay,
        Divergence,
        EquivResult,
        InfoResult,
        Output,
        RunResult,
        TranslateResult,
        Verdict,
    )

__all__ = [
    "ArithCounterexample",
    "ArithResult",
    "Counterexample",
    "Delay",
    "Divergence",
    "EquivResult",
    "InfoResult",
    "InputError",
    "Output",
    "RunResult",
    "ToolFault",
    "TranslateResult",
    "Verdict",
    "arith",
    "equiv",
    "info",
    "run",
    "translate",
]


def _load(name: str) -> object:
    """Names are imported on first use, so that a command pays only for what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'verifier' has no attribute {name!r}")
    if name.islower():
        module = f"commands.{name}"
    else:
        module = "errors" if name in ("InputError", "ToolFault") else "results"
    return getattr(import_module(f"verifier.{module}"), name)


if not TYPE_CHECKING:
    __getattr__ = _load

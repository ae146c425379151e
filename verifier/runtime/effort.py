"""The one seam by which tests make a check try less hard, so that its later stages get the work.

A module declares its own budgets, and reads `value` each time that it needs one:

    _SAMPLE_SECONDS = Budget("windows.sample_seconds", 0.05, without_simulation=0)
    ...
    sample(pairing, _SAMPLE_SECONDS.value)

A test sets them by name, or takes `simulation=False` for every budget's `without_simulation`:

    with effort.limited({"replay.rounds": 50}, simulation=False):
        verifier.halting(path)

The fixture `limit_effort` takes the same arguments, and holds until the test ends. The setting is
kept in an environment variable, so it reaches the check's process, its workers and any `verify`
that the test starts. No setting may change a verdict, other than to `unknown`.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Generic, TypeVar

T = TypeVar("T", int, float)

VARIABLE = "BNL_VERIFY_EFFORT"
_SIMULATION = "simulation"

_declared: set[str] = set()


class Budget(Generic[T]):
    """A named amount of work. Its name is "topic.what", and no two budgets share one."""

    def __init__(self, name: str, usual: T, *, without_simulation: T | None = None) -> None:
        _declared.add(name)
        self._name = name
        self._usual: T = usual
        self._without_simulation: T = usual if without_simulation is None else without_simulation

    @property
    def value(self) -> T:
        default = self._usual if simulates() else self._without_simulation
        value: T = _setting().get(self._name, default)
        return value


def simulates() -> bool:
    """False where a test wants simulation to find next to nothing, and the provers to do it all."""
    return bool(_setting().get(_SIMULATION, True))


@contextmanager
def limited(
    budgets: Mapping[str, float] | None = None, *, simulation: bool = True
) -> Iterator[None]:
    """Adds to the setting that holds already. A name that no module declares is a KeyError, so
    that a test cannot outlive the budget that it means to shrink.
    """
    for name in budgets or ():
        if not _is_declared(name):
            raise KeyError(f"no module declares the budget {name}")
    before = os.environ.get(VARIABLE)
    setting = {**_setting(), **(budgets or {}), _SIMULATION: simulation and simulates()}
    os.environ[VARIABLE] = json.dumps(setting)
    try:
        yield
    finally:
        if before is None:
            del os.environ[VARIABLE]
        else:
            os.environ[VARIABLE] = before


def _setting() -> Mapping[str, Any]:
    return _parsed(os.environ.get(VARIABLE) or "{}")


@lru_cache(maxsize=1)
def _parsed(text: str) -> Mapping[str, Any]:
    return dict(json.loads(text))


def _is_declared(name: str) -> bool:
    """Modules are imported on first use, so the one that declares it may not be loaded yet."""
    from importlib import import_module
    from pathlib import Path

    root = Path(__file__).parents[2]
    for path in root.glob("verifier/**/*.py") if name not in _declared else ():
        if f'"{name}"' in path.read_text(encoding="utf-8"):
            import_module(".".join(path.relative_to(root).with_suffix("").parts))
    return name in _declared

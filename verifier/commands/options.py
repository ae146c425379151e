"""Arguments that several commands share."""

from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import InputError


def engine_choice(engine: str) -> EngineChoice:
    if engine not in list(EngineChoice):
        raise InputError(f"--engine is one of {', '.join(EngineChoice)}")
    return EngineChoice(engine)

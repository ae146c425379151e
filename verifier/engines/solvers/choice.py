"""The value of `--engine`, and the prover that it selects."""

from enum import StrEnum

from verifier.engines.solvers.answers import Prover
from verifier.engines.solvers.sweeping import Sweeper


class EngineChoice(StrEnum):
    AUTO = "auto"
    SAT = "sat"
    BDD = "bdd"


def prover_for(choice: EngineChoice) -> type[Prover]:
    if choice is not EngineChoice.BDD:
        return Sweeper
    from verifier.engines.solvers.bdd import BddProver

    return BddProver

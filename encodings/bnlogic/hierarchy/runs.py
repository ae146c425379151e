"""Chooses the simulator for a model."""

from collections.abc import Sequence

from bnlogic.hierarchy.program import Hierarchy
from bnlogic.models.base import Model
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number


def run_of(model: Model, inputs: Sequence[Number]) -> Run:
    if not isinstance(model, Hierarchy):
        return Run(model, inputs)
    # Other runs are spared the loading of NumPy.
    from bnlogic.hierarchy.banks import BankedRun

    return BankedRun(model, inputs)

"""A lowered model, and a lowered pair of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bnlogic.aig.aig import TRUE, Aig
from bnlogic.aig.transition import Latches
from bnlogic.models.attention import ALWAYS, Schedule

if TYPE_CHECKING:
    from bnlogic.lowering.inputs import Parameters


@dataclass
class Machine:
    """A lowered model, which prints in the rounds of `schedule` in which `condition` holds of its
    latches.
    """

    latches: Latches
    condition: int = TRUE
    schedule: Schedule = ALWAYS
    # For a circuit, the literals of the variables that are gates on its latches.
    outputs: Sequence[int] = ()

    def bit(self, variable: int) -> int:
        """The literal that is a variable of a Boolean model in the current round."""
        latches = self.latches.current
        return (
            latches[variable] if variable < len(latches) else self.outputs[variable - len(latches)]
        )


@dataclass
class LoweredPair:
    """Two machines in one graph. They share their parameters and no latch."""

    aig: Aig
    parameters: "Parameters"
    left: Machine
    right: Machine
    # Over both sides' latches: what they would print now is not the same.
    differ: int
    # If False, some values are not followed. A machine that depends on one prints something that
    # differs from everything, so a proof still holds, but a counterexample may not be real.
    exact: bool

    @property
    def machines(self) -> tuple[Machine, Machine]:
        return self.left, self.right

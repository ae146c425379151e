"""What a search for an equivalence proof is given, and what it comes back with."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bnlogic.aig.transition import TransitionSystem
from bnlogic.models.network import Network
from bnlogic.products.alignment import Alignment
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import GaveUp
from verifier.evidence.replay import Difference
from verifier.evidence.sampling import Sample
from verifier.results import Cause, Delay, Divergence

if TYPE_CHECKING:
    from bnlogic.hierarchy.definition import Definition
    from bnlogic.steps.netlist import Netlist
    from verifier.checks.equivalence.blocks.meanings import Meaning
    from verifier.checks.equivalence.translation.problem import Claim, Claims


@dataclass(frozen=True)
class Stalling:
    """The stalling product is safe with this bound."""

    longest_wait: int


@dataclass(frozen=True)
class Matched:
    """A program's step keeps pace with a network."""

    claims: "Claims"
    # What the registers' leaves hold in every step. None if the engines found the proof, which then
    # covers only the outputs that were claimed.
    invariant: "Collection[tuple[int, Claim]] | None"
    has_our_blocks: bool


@dataclass(frozen=True)
class Wired:
    """The instances of a program's blocks are wired as a network's operations are."""

    network: Network
    netlist: "Netlist"
    # The last stage of the `Congruence` of the network and the netlist.
    classes: Mapping[int, int]
    # The definitions that were taken whole.
    meanings: "Mapping[Definition, Meaning]"


@dataclass(frozen=True)
class Indirect:
    """The proof goes by way of a third model, or of bounds."""


# What a certificate starts from.
Basis = Alignment | Stalling | Matched | Wired | Indirect


def ignore(_: str) -> None:
    """Drop a message of a search that nobody watches."""


@dataclass(frozen=True)
class Settings:
    # The number of outputs that the claim is limited to.
    first: int | None
    choice: EngineChoice
    # Called with a statement that has been proved on the way, and with what is being done.
    established: Callable[[str], None] = ignore
    progress: Callable[[str], None] = ignore


@dataclass(frozen=True)
class Proof:
    method: str
    delay: Delay
    sample: Sample
    # Builds a system that is safe if nothing is ever printed. None if something surely is.
    printing: Callable[[], TransitionSystem] | None
    basis: Basis
    # Whether a bad state of the system of `printing` is sure to be real.
    exact: bool = True


@dataclass(frozen=True)
class Refutation:
    method: str
    difference: Difference
    # Finds where the two sides part on the input of a difference.
    locate: Callable[[Difference], tuple[Divergence | None, tuple[Cause, ...]] | None] | None = None


Outcome = Proof | Refutation | GaveUp

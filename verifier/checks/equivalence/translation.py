"""A network against a program that is made of its operations, at a cost linear in their size.

The lemmas let the network be lowered with one-hot blocks. If the program's registers then have the
same next literals as the nodes, that is an induction step. What does not match is tried in a
window, and failing that the two machines go to the engines, one period a step.
"""

from functools import partial
from itertools import islice

from bnlogic.aig.transition import TransitionSystem
from bnlogic.models.attention import ALWAYS
from bnlogic.models.network import Network
from bnlogic.models.pairing import Pairing
from bnlogic.models.program import Program
from bnlogic.numbers.forms import Form
from bnlogic.onehot.blocks import MAX_BLOCK_SYMBOLS, largest_block
from bnlogic.onehot.numerals import bit_names
from bnlogic.products.alignment import Alignment
from bnlogic.products.clocked import Clocked
from bnlogic.products.register_correspondence import RegisterCorrespondence
from bnlogic.products.stalling import printing_system, stalling_product
from verifier.checks.arithmetic.lemmas import Lemmas
from verifier.checks.equivalence.outcomes import Proof, Refutation, Settings
from verifier.checks.equivalence.windows import Windows
from verifier.engines.safety.portfolio import Portfolio, head_start
from verifier.engines.solvers import simulation
from verifier.engines.solvers.answers import Answer, Safe, Unsafe
from verifier.errors import GaveUp
from verifier.evidence.divergence import locate
from verifier.evidence.replay import Replay
from verifier.evidence.sampling import sample_network
from verifier.results import Delay
from verifier.runtime.workers import Pool

METHOD = "induction with lemmas"
_LOCAL = f"{METHOD} and local proofs"

_SIMULATED_GATES = 20_000_000
_MIN_STEPS, _MAX_STEPS = 6, 64
_SECONDS_FOR_WINDOWS = 5.0


def match(pairing: Pairing, settings: Settings) -> Proof | Refutation | None:
    """None if the program is of another design, or does not keep the network's pace."""
    program, network = (side.model for side in sorted(pairing.sides, key=lambda x: x.form is None))
    assert isinstance(program, Program)
    assert isinstance(network, Network)
    settings.progress("finding the program's clock")
    clocked = Clocked.of(program)
    if clocked is None or clocked.schedule != network.attention.schedule:
        return None
    if largest_block(network) > MAX_BLOCK_SYMBOLS:
        return None
    correspondence = RegisterCorrespondence(
        pairing, clocked, Lemmas(network.arithmetic, settings.choice, settings.progress)
    )
    correspondence.lower(
        [bit_names(name, Form(network.system)) for name in network.names], settings.progress
    )
    disagreements = correspondence.disagreements()
    answer = (
        _settle(correspondence, list(disagreements.values()), settings)
        if disagreements
        else Safe(METHOD)
    )
    if isinstance(answer, Safe):
        claims_all = settings.first is None and clocked.schedule == ALWAYS
        return _proof(
            correspondence, answer.method, claims_all or answer.method in (METHOD, _LOCAL)
        )
    if not isinstance(answer, Unsafe):
        return None
    settings.progress("replaying a counterexample")
    given = correspondence.parameters.decode(answer.parameters)
    replay = Replay(pairing, given, settings.first).advance(
        (4 * answer.depth + 16) * clocked.period
    )
    if replay.difference is None:
        return None
    return Refutation(
        answer.method, replay.difference, partial(locate, correspondence, disagreements)
    )


def _proof(correspondence: RegisterCorrespondence, method: str, in_all_periods: bool) -> Proof:
    clocked, network = correspondence.clocked, correspondence.network
    alignment = Alignment((0, 0), (1, clocked.period), (), ((0, clocked.phase),))
    always = network.attention.is_unconditional
    seen = sample_network(
        correspondence.pairing, correspondence.network_side, clocked.period, clocked.phase
    )
    machine = correspondence.network_machine()
    printing = (
        None
        if always
        else partial(printing_system, correspondence.aig, correspondence.parameters, machine)
    )
    delay = Delay(alignment.delay_bound(clocked.schedule), always)
    return Proof(method, delay, seen, printing, correspondence, in_all_periods=in_all_periods)


def _settle(
    correspondence: RegisterCorrespondence, disagreements: list[int], settings: Settings
) -> Answer:
    settings.progress("checking what does not match")
    windows = Windows(
        correspondence.aig,
        correspondence.network,
        {node: correspondence.state[node] for node in correspondence.network.output_cone},
        correspondence.shared_results(),
        correspondence.boundary,
        correspondence.blocks,
    )
    local: list[object] = []
    with Pool() as pool:
        pool.start(
            partial(windows.are_never_true, disagreements, settings.choice),
            local.append,
            lambda _: None,
        )
        pool.run(lambda: local, _SECONDS_FOR_WINDOWS)
        if True not in local:
            system = stalling_product(correspondence.separated(), 0, settings.first)
            if found := _simulate(system):
                return found
            pool.run(lambda: local, head_start(system.size))
            portfolio = Portfolio(pool, system, settings.choice)
            pool.run(lambda: True in local or portfolio.answer)
            if True not in local:
                return portfolio.answer or GaveUp("no engine has an answer")
    return Safe(_LOCAL)


def _simulate(system: TransitionSystem) -> Unsafe | None:
    batch = simulation.sampled_batch(system)
    steps = max(_MIN_STEPS, min(_MAX_STEPS, _SIMULATED_GATES // (system.size + 1)))
    for depth, (_, bad, finished) in enumerate(islice(simulation.frames(system, batch), steps)):
        if bad:
            return batch.counterexample(system, bad, depth)
        if finished == batch.mask:
            break
    return None

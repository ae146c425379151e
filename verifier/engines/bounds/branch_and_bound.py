"""Decides an unrolled question: a search first, then bounds on ever smaller boxes, and SAT on
what they leave.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from bnlogic.aig.aig import Aig
from bnlogic.lowering.firings import estimated_gates, lower_query
from bnlogic.models.conditions import Condition, all_of, any_of, bounded
from bnlogic.models.domains import Input, flat
from bnlogic.models.firings import UnrolledQuery
from bnlogic.numbers.ieee import of_double, real
from bnlogic.numbers.system import Number
from verifier.engines.bounds.climbing import Climber
from verifier.engines.bounds.grid import LARGE, Array
from verifier.engines.bounds.scoring import Scorer
from verifier.engines.bounds.splitting import Frontier, Remainder, Splitter
from verifier.engines.bounds.stack import fits_doubles
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import Goal, find
from verifier.errors import GaveUp
from verifier.runtime.effort import Budget
from verifier.runtime.workers import Pool, Race, core_count, work_queue

# A larger circuit would fill the memory, and no solver would decide it.
MAX_GATES = 4_000_000
TOO_LARGE = GaveUp("the network is too large to give to SAT or BDDs")
BOUNDS = "linear bounds with input splitting"

_SEARCHES = Budget("bounds.searches", 1)
_SECONDS_ALONE = Budget("bounds.seconds_alone", 1.0)
_SECONDS_PER_TURN = 2.0
_MAX_BOXES_FOR_SAT = 16
# The search for the loaded libraries takes longer than a small question.
_THREAD_POOLS = ThreadpoolController()


@dataclass(frozen=True)
class Decided:
    method: str
    # A bad input, or None if there is none.
    bad: list[Number] | None = None


@contextmanager
def on_doubles() -> Iterator[None]:
    """NaN stands for what is unknown, and the workers have a core each."""
    with np.errstate(all="ignore"), _THREAD_POOLS.limit(limits=1):
        yield


def search_query(query: UnrolledQuery, examples: Sequence[Input]) -> Decided | None:
    """Look for a bad input, and prove nothing. None if the search finds none."""
    if not query.firings.input_count or not fits_doubles(query.firings):
        return None
    with on_doubles():
        return _searched(Scorer(query), examples, exactly=True)


def decide_query(
    query: UnrolledQuery,
    examples: Sequence[Input],
    choice: EngineChoice,
    established: Callable[[str], None],
) -> Decided | GaveUp:
    """Decide whether some input is bad. `examples` are inputs that meet the assumption. The search
    starts from them.
    """
    firings = query.firings
    if not firings.input_count:
        return Decided(
            "simulation of the one run", [] if query.bad.holds(firings.evaluate([])) else None
        )
    has_circuit = sum(estimated_gates(x.neuron, x.arithmetic) for x in firings.listed) <= MAX_GATES
    if not fits_doubles(firings) or (has_circuit and choice is not EngineChoice.AUTO):
        return _by_circuit(query, choice) if has_circuit else TOO_LARGE
    with on_doubles():
        scorer = Scorer(query)
        if found := _searched(scorer, examples, exactly=False):
            return found
        splitter = Splitter(scorer, owes_exact_search=_SEARCHES.value > 0)
        first = Frontier.of(scorer.boxes(scorer.first_ends))
        progress = splitter.run(first, _SECONDS_ALONE.value)
        if progress.bad is not None or not progress.open.size + progress.stuck.size:
            return Decided(BOUNDS, progress.bad)
        with Pool() as pool:
            for_sat = query if has_circuit else None
            return _split_beside_sat(pool, splitter, progress, for_sat, established)


def _searched(scorer: Scorer, examples: Sequence[Input], exactly: bool) -> Decided | None:
    if not _SEARCHES.value:
        return None
    points = [[float(max(-LARGE, min(x, LARGE))) for x in flat(given)] for given in examples]
    bad = Climber(scorer).search(scorer.first_ends, np.array(points).T, exactly)
    return None if bad is None else Decided("search", bad)


def _merged(parts: list[Remainder], stuck: Frontier) -> Remainder:
    return Remainder(
        Frontier.joined([part.open for part in parts]),
        Frontier.joined([stuck, *(part.stuck for part in parts)]),
        next((part.bad for part in parts if part.bad is not None), None),
    )


def _split_beside_sat(
    pool: Pool,
    splitter: Splitter,
    progress: Remainder,
    query: UnrolledQuery | None,
    established: Callable[[str], None],
) -> Decided | GaveUp:
    """The open boxes are dealt out anew in each turn, so that no core runs dry. `query` is None
    if it has no circuit for SAT to work on.
    """
    cores, sat = core_count(), Race[Decided](pool)

    def by_sat() -> Decided | None:
        answer = sat.outcome and sat.outcome[1]
        return answer if isinstance(answer, Decided) else None

    while progress.bad is None and progress.open.size + progress.stuck.size:
        left = Frontier.joined([progress.open, progress.stuck])
        percent = int(1000 * (1 - left.shares.sum()) + 1e-9) / 10
        established(f"it holds on {percent}% of the box of inputs")
        if query is not None:
            within = _within(left.input_ends(query.firings.input_count))
            rest = replace(query, assumption=all_of([query.assumption, within]))
            sat.enter("circuit", partial(_by_circuit, rest, EngineChoice.AUTO))
            query, cores = None, max(cores - 1, 1)
        count = min(cores, progress.open.size)
        shares = [progress.open.taken(slice(first, None, count)) for first in range(count)]
        turn = work_queue(pool, partial(_split, splitter), shares, until=by_sat)
        parts = [part for _, part in turn if isinstance(part, Remainder)]
        # The splitting can go on only if every worker has given back its boxes.
        if not parts or len(parts) < count or by_sat():
            pool.run(by_sat)
            if answer := by_sat():
                return replace(answer, method=f"linear bounds, then {answer.method}")
            return GaveUp("bounds do not decide it, and SAT cannot")
        progress = _merged(parts, progress.stuck)
    return Decided(BOUNDS, progress.bad)


def _split(splitter: Splitter, frontier: Frontier, _: object) -> Remainder:
    with on_doubles():
        return splitter.run(frontier, _SECONDS_PER_TURN)


def _within(ends: Array) -> Condition:
    """A condition on the inputs that is true in all of these boxes."""
    if ends.shape[-1] > _MAX_BOXES_FOR_SAT:
        ends = np.stack([ends[0].min(axis=-1), ends[1].max(axis=-1)])[..., None]
    return any_of(
        all_of(
            bounded(variable, relation, real(of_double(end)))
            for relation, side in zip((">=", "<="), box, strict=True)
            for variable, end in enumerate(side)
            if np.isfinite(end)
        )
        for box in ends.transpose(2, 0, 1).tolist()
    )


def _by_circuit(query: UnrolledQuery, choice: EngineChoice, _: object = None) -> Decided:
    aig = Aig()
    parameters, literal = lower_query(aig, query)
    patterns = dict(zip(parameters.leaves, parameters.samples, strict=True))
    witness, method = find([Goal(aig, literal, patterns, ())], choice), "bit-blasting"
    if witness is None:
        return Decided(method)
    return Decided(method, flat(parameters.given(witness)))

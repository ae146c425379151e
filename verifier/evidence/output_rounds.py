"""Differences that come from when the two sides print, and not from what they compute."""

from bnlogic.hierarchy.runs import run_of
from bnlogic.models.attention import Every
from bnlogic.models.pairing import Kind, Pairing, Side
from verifier.evidence.replay import Difference

Strides = tuple[int, int]


def only_timing_differs(pairing: Pairing, difference: Difference, affordable: int) -> bool:
    """Whether the printed variables keep in step up to both outputs, which come at other steps."""
    left, right = difference.outputs
    if left is None or right is None:
        return False
    for strides in _likely_strides(pairing):
        if left.round * strides[1] != right.round * strides[0]:
            steps = max(-(-left.round // strides[0]), -(-right.round // strides[1]))
            if steps * max(strides) <= affordable and _in_step(pairing, difference, strides, steps):
                return True
    return False


def _likely_strides(pairing: Pairing) -> list[Strides]:
    """How many rounds of each side make one step. A translated network takes many."""

    def stride(side: Side) -> int:
        schedule = side.model.attention.schedule
        return schedule.step if side.form and isinstance(schedule, Every) else 1

    translated = [(stride(pairing.left), stride(pairing.right))] * (pairing.kind is Kind.IN_S)
    return list(dict.fromkeys([(1, 1), *translated]))


def _in_step(pairing: Pairing, difference: Difference, strides: Strides, steps: int) -> bool:
    runs = [run_of(side.model, side.own_inputs(difference.input)) for side in pairing.sides]
    for step in range(steps + 1):
        seen = []
        for side, run, stride in zip(pairing.sides, runs, strides, strict=True):
            run.advance_to(step * stride)
            seen.append(side.observed(tuple(run.state[x] for x in side.model.printed)))
        if seen[0] != seen[1]:
            return False
    return True

"""Where a condition on a network's firings is true, among the inputs with two values each.

If the weights have few sizes, the sums have few values, and the network's circuit is turned into a
BDD. Otherwise the cube of inputs is split, input by input, until the bounds decide each part.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.models.conditions import Condition
from bnlogic.models.firings import Firings, UnrolledQuery
from bnlogic.numbers.system import magnitude
from bnlogic.reference.comparisons import Symbolic, lower_condition
from bnlogic.reference.floats import Float
from bnlogic.reference.values import ValueCircuits
from verifier.checks.boxes import BoxJudge
from verifier.engines.bounds.grid import Array
from verifier.engines.solvers.bdd import Manager, Node
from verifier.errors import Undecided
from verifier.runtime.effort import Budget

BY_CIRCUIT, BY_SPLITTING = "BDDs", "linear bounds on subcubes"

_FEW_SIZES = Budget("rules.few_sizes", 4)
_MOST_GATES, _MOST_NODES = 2_000_000, 200_000
# The cubes of one depth may take so many bytes, and so many inputs are judged at a time.
_MOST_BYTES, _INPUTS_AT_A_TIME = 2**29, 2**19
# In a cube, the value of an input that is not fixed.
_OPEN = 2
# In the tree of splits, a leaf's code. That of any other cube is the input on which it is split.
_FALSE, _TRUE = -1, -2


def tabulated(
    firings: Firings,
    condition: Condition,
    low: int,
    manager: Manager,
    names: Sequence[str],
    progress: Callable[[str], None],
) -> tuple[Node, str]:
    """Return the BDD and the method. An input is 1 if the variable of its name is true, and else
    `low`. Raises Undecided if the cube would have to be split too often.
    """
    if (circuit := _circuit(firings, condition, low)) is not None:
        nodes = manager.build(circuit, list(map(manager.variable, names)), _MOST_NODES)
        if nodes:
            return nodes[0], BY_CIRCUIT
    below: list[Node] = []
    for codes in reversed(_CubeSplitter(firings, condition, low).levels(progress)):
        halves, leaves = iter(below), {_FALSE: manager.false, _TRUE: manager.true}
        below = [
            leaves[x] if x < 0 else manager.choice(names[x], next(halves), next(halves))
            for x in codes.tolist()
        ]
    return below[0], BY_SPLITTING


def _circuit(firings: Firings, condition: Condition, low: int) -> Circuit | None:
    """The condition as a circuit on the inputs. None unless each rule's weights have few sizes, and
    the circuit is small.
    """
    sizes = (set(map(magnitude, x.neuron.weights)) for x in firings.listed)
    if max(map(len, sizes), default=0) > _FEW_SIZES.value:
        return None
    aig = Aig()
    leaves, circuits_for = aig.leaves(firings.input_count), cache(lambda x: ValueCircuits(aig, x))
    values = [Symbolic({low: leaf ^ 1, 1: leaf}) for leaf in leaves]
    for neuron, arithmetic, operands in firings.listed:
        circuits = circuits_for(arithmetic)
        value = circuits.neuron(neuron, [values[x].value for x in operands])
        if isinstance(value, Float) or len(aig) > _MOST_GATES:
            return None
        values.append(Symbolic(value, circuits))
    return Circuit(aig, leaves, [lower_condition(aig, condition, values.__getitem__)])


class _CubeSplitter:
    """A cube is a column of 0, 1 and _OPEN, with a row for each input."""

    def __init__(self, firings: Firings, condition: Condition, low: int) -> None:
        self._firings, self._condition, self._low = firings, condition, low
        self._judges = [
            BoxJudge.of(UnrolledQuery(firings, Condition(), x)) for x in (condition, ~condition)
        ]
        # How much each input weighs in the rules that read it. It is 0 only if nothing does.
        self._weights = np.zeros(firings.input_count + len(firings.listed))
        self._weights[condition.variables] = 1
        for neuron, _, operands in firings.listed:
            sizes = np.array([float(min(magnitude(x), 10**9)) for x in neuron.weights]) + 1e-9
            np.add.at(self._weights, list(operands), sizes / sizes.sum())
        self._weights = self._weights[: firings.input_count, None]

    def levels(self, progress: Callable[[str], None]) -> list[NDArray[np.int32]]:
        """The codes of the cubes of each depth. The halves of the split ones follow in the same
        order at the next depth, the half with a 1 first.
        """
        cubes = np.where(self._weights > 0, _OPEN, 0).astype(np.int8)
        levels: list[NDArray[np.int32]] = []
        step = max(1, _INPUTS_AT_A_TIME // (len(cubes) + 1))
        while count := cubes.shape[1]:
            progress(f"the rule is known on {1 - count / 2 ** len(levels):.1%} of the inputs")
            parts = [self._codes(cubes[:, at : at + step]) for at in range(0, count, step)]
            levels.append(codes := np.concatenate(parts))
            if 2 * len(cubes) * np.sum(codes >= 0) > _MOST_BYTES:
                raise Undecided("the network tells too many parts of its inputs apart")
            cubes, splits = cubes[:, codes >= 0].repeat(2, axis=1), codes[codes >= 0].repeat(2)
            lanes = np.arange(len(splits))
            cubes[splits, lanes] = 1 - lanes % 2
        return levels

    def _codes(self, cubes: NDArray[np.int8]) -> NDArray[np.int32]:
        boxes: Array = np.where(np.stack([cubes == 1, cubes != 0]), 1.0, self._low)
        codes, lanes = np.zeros(cubes.shape[1], np.int32), np.arange(cubes.shape[1])
        urgency = np.zeros(cubes.shape)
        for judge, otherwise in zip(self._judges, (_FALSE, _TRUE), strict=True):
            if judge is not None:
                found = judge.survey(boxes[..., lanes])
                urgency[:, lanes] += found.blame + np.abs(found.ascent)
                codes[lanes[~found.can_be]], lanes = otherwise, lanes[found.can_be]
        is_open = cubes[:, lanes] == _OPEN
        if len(cubes):
            ranks = np.where(is_open, urgency[:, lanes] + 1e-9 * self._weights, -1)
            codes[lanes] = ranks.argmax(axis=0)
        for lane in lanes[~is_open.any(axis=0)]:
            values = self._firings.evaluate([1 if x else self._low for x in cubes[:, lane]])
            codes[lane] = _TRUE if self._condition.holds(values) else _FALSE
        return codes

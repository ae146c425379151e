"""The network on doubles, with next to none of its rounding. This guides searches, and proves
nothing.
"""

import numpy as np

from verifier.engines.bounds.grid import Array
from verifier.engines.bounds.propagation import Rows
from verifier.engines.bounds.stack import Stack


def estimated(stack: Stack, points: Array) -> tuple[Array, Array]:
    """All values and all sums, as places × points."""
    values, sums = np.empty((2, stack.size, points.shape[-1]))
    values[stack.spans[0]] = points
    for layer, blocks in zip(stack.layers, stack.blocks[1:], strict=True):
        products = (block.weights @ values[stack.spans[at]] for at, block in blocks.items())
        sums[layer.span] = sum(products, layer.constant)
        values[layer.span] = layer.pieces.estimate(sums[layer.span])
    return values, sums


def gradients(stack: Stack, sums: Array, rows: Rows) -> Array:
    """Points × inputs: the gradient of one row at each point, given the sums there."""
    rows = dict(rows)
    for number in range(max(rows, default=0), 0, -1):
        if number in rows:
            slopes = stack.layers[number - 1].pieces.slopes(sums[stack.spans[number]])
            for source, block in stack.blocks[number].items():
                rows[source] = rows.get(source, 0) + (rows[number] * slopes.T) @ block.weights
    return np.nan_to_num(rows.get(0, np.zeros((sums.shape[-1], stack.input_count))))

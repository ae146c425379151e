"""Simulates a block on many operands at once."""

from collections.abc import Sequence

from bnlogic.aig.conjunctions import Conjunctions, word_of
from bnlogic.aig.formulas import lower_block
from bnlogic.models.block import Block


class BlockGates:
    def __init__(self, block: Block) -> None:
        self._graph = graph = Conjunctions()
        self._leaves = [graph.leaf() for _ in range(block.input_count)]
        self._outputs = lower_block(graph, block, self._leaves)
        self._cone = graph.cone(self._outputs)

    def __len__(self) -> int:
        return len(self._cone)

    def on_words(self, inputs: Sequence[int], lanes: int) -> list[int]:
        """The words of the outputs, given those of the inputs. A word has one bit for each lane."""
        words, mask = dict(enumerate(inputs, 1)), (1 << lanes) - 1
        self._graph.simulate(self._cone, words, mask)
        return [word_of(x, words, mask) for x in self._outputs]

    def on_rows(self, rows: Sequence[Sequence[int]]) -> list[list[int]]:
        columns = zip(*reversed(rows), strict=True)
        words = self.on_words([int("".join(map(str, x)), 2) for x in columns], len(rows))
        return [[word >> lane & 1 for word in words] for lane in range(len(rows))]

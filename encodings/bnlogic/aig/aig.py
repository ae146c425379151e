"""The and-inverter graph.

A literal is 2·variable, plus 1 if negated. Variable 0 is the constant, so literal 0 is false and
literal 1 is true. Every other variable is a leaf or an AND of two earlier literals, so rising order
is a topological order.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from heapq import heapify, heappop, heappush

FALSE, TRUE = 0, 1


class Aig:
    def __init__(self) -> None:
        # A gate's operands, `low` < `high`. Both are 0 for a leaf.
        self.low: list[int] = [0]
        self.high: list[int] = [0]
        self.level: list[int] = [0]
        self._gates: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self.low)

    def leaf(self) -> int:
        self.low.append(0)
        self.high.append(0)
        self.level.append(0)
        return 2 * len(self.low) - 2

    def leaves(self, count: int) -> list[int]:
        return [self.leaf() for _ in range(count)]

    def and_(self, a: int, b: int) -> int:
        """The one place where a gate is made. Trivial cases fold, and equal gates are shared."""
        if a > b:
            a, b = b, a
        if a <= TRUE:
            return b if a else FALSE
        if a ^ b <= 1:
            return a if a == b else FALSE
        key = b << 32 | a
        literal = self._gates.get(key)
        if literal is None:
            level = self.level
            literal = self._gates[key] = 2 * len(level)
            self.low.append(a)
            self.high.append(b)
            first, second = level[a >> 1], level[b >> 1]
            level.append((first if first > second else second) + 1)
        return literal

    def or_(self, a: int, b: int) -> int:
        return self.and_(a ^ 1, b ^ 1) ^ 1

    def xor(self, a: int, b: int) -> int:
        flip = (a ^ b) & 1
        a, b = a & ~1, b & ~1
        return self.and_(self.and_(a, b) ^ 1, self.or_(a, b)) ^ flip

    def mux(self, select: int, then: int, otherwise: int) -> int:
        if then == otherwise:
            return then
        if then == TRUE:
            return self.or_(select, otherwise)
        if otherwise == TRUE:
            return self.or_(select ^ 1, then)
        return self.or_(self.and_(select, then), self.and_(select ^ 1, otherwise))

    def all(self, literals: Iterable[int]) -> int:
        """The shallowest AND of the literals, whatever order they come in."""
        distinct = set(literals)
        if len(distinct) == 2:
            return self.and_(*distinct)
        if len(distinct) < 2:
            return min(distinct, default=TRUE)
        if not distinct.isdisjoint([literal ^ 1 for literal in distinct]) or FALSE in distinct:
            return FALSE
        level = self.level
        heap = [(level[literal >> 1], literal) for literal in distinct if literal != TRUE]
        heapify(heap)
        while len(heap) > 1:
            joined = self.and_(heappop(heap)[1], heappop(heap)[1])
            heappush(heap, (level[joined >> 1], joined))
        return heap[0][1]

    def any(self, literals: Iterable[int]) -> int:
        return self.all([literal ^ 1 for literal in literals]) ^ 1

    def cone(
        self,
        roots: Iterable[int],
        links: Mapping[int, int] | None = None,
        done: Container[int] = (),
    ) -> list[int]:
        """The variables that the roots depend on, in rising order, without the constant.

        `links` takes a leaf's variable to a literal that the search goes on to. It stops short of
        the variables in `done`.
        """
        low, high = self.low, self.high
        seen = {0}
        pending = [root >> 1 for root in roots]
        while pending:
            variable = pending.pop()
            if variable not in seen and variable not in done:
                seen.add(variable)
                if low[variable]:
                    pending += (low[variable] >> 1, high[variable] >> 1)
                elif links is not None and variable in links:
                    pending.append(links[variable] >> 1)
        return sorted(seen)[1:]

    def copy(self, source: "Aig", roots: Sequence[int], copies: dict[int, int]) -> list[int]:
        """Build literals of a graph, which may be this one, with some variables replaced.

        `copies` takes variables to their literals here, and is added to. A leaf that it lacks
        becomes a new leaf.
        """
        copies[0] = FALSE
        low, high = source.low, source.high
        for variable in source.cone(roots, done=copies):
            a, b = low[variable], high[variable]
            copies[variable] = (
                self.and_(copies[a >> 1] ^ a & 1, copies[b >> 1] ^ b & 1) if a else self.leaf()
            )
        return [copies[root >> 1] ^ root & 1 for root in roots]

    def leaves_below(self, roots: Iterable[int]) -> list[int]:
        """The leaves that the roots depend on, as a depth-first search meets them."""
        leaves, seen, pending = [], {0}, list(roots)
        while pending:
            variable = pending.pop() >> 1
            if variable not in seen:
                seen.add(variable)
                if self.low[variable]:
                    pending += (self.high[variable], self.low[variable])
                else:
                    leaves.append(2 * variable)
        return leaves

    def gates(self, variables: Iterable[int]) -> list[tuple[int, int, int]]:
        """(literal, operand, operand) for the gates among the variables."""
        low, high = self.low, self.high
        return [(2 * each, low[each], high[each]) for each in variables if low[each]]


class Circuit:
    """The part of a graph that computes `outputs` from `inputs`, ready to be used many times.

    Its literals are renumbered without gaps: the constant, the inputs, then the gates.
    """

    def __init__(self, aig: Aig, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        place = {0: 0} | {leaf >> 1: 2 * index for index, leaf in enumerate(inputs, 1)}
        self.input_count = len(inputs)
        self.gates: list[tuple[int, int]] = []
        for gate, a, b in aig.gates(aig.cone(outputs)):
            self.gates.append((place[a >> 1] | a & 1, place[b >> 1] | b & 1))
            place[gate >> 1] = 2 * (len(inputs) + len(self.gates))
        self.outputs = [place[output >> 1] | output & 1 for output in outputs]

    @classmethod
    def of_gates(
        cls, input_count: int, gates: list[tuple[int, int]], outputs: list[int]
    ) -> "Circuit":
        """A circuit with exactly these gates. Their literals must be numbered as a circuit's
        are.
        """
        circuit = cls(Aig(), [], [])
        circuit.input_count, circuit.gates, circuit.outputs = input_count, gates, outputs
        return circuit

    def build(self, aig: Aig, inputs: Sequence[int]) -> list[int]:
        """Copy the circuit into a graph, on the given literals."""
        assert len(inputs) == self.input_count
        literals = [FALSE, TRUE]
        for literal in inputs:
            literals += (literal, literal ^ 1)
        and_ = aig.and_
        for a, b in self.gates:
            literal = and_(literals[a], literals[b])
            literals += (literal, literal ^ 1)
        return [literals[output] for output in self.outputs]

    def evaluate(self, inputs: Sequence[int], mask: int = 1) -> list[int]:
        """Simulate many lanes at once: each input is a word with one bit a lane of `mask`."""
        words = self.trace(inputs, mask)
        return [words[output] for output in self.outputs]

    def trace(self, inputs: Sequence[int], mask: int = 1) -> list[int]:
        """The word of every literal."""
        assert len(inputs) == self.input_count
        words = [0, mask]
        for word in inputs:
            words += (word, word ^ mask)
        for a, b in self.gates:
            word = words[a] & words[b]
            words += (word, word ^ mask)
        return words

"""The adapter for dd: CUDD where its extension is installed, and else dd's own Python manager.

Even the false node is truthy, so nodes are always compared with the manager's constants.
"""

import math
import multiprocessing
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from bnlogic.aig.aig import FALSE, TRUE, Aig, Circuit


@contextmanager
def _without_networkx() -> Iterator[None]:
    """Keep dd from loading networkx for its drawings, which takes longer than many a proof. Only a
    worker goes without, since the caller's own process may want the drawings.
    """
    hides = multiprocessing.parent_process() is not None and "networkx" not in sys.modules
    if hides:
        sys.modules["networkx"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if hides:
            del sys.modules["networkx"]


with _without_networkx():
    try:
        from dd import cudd as backend
    except ImportError:
        from dd import autoref as backend

Node = Any

HAS_CUDD: bool = backend.__name__ == "dd.cudd"

_MAX_BYTES = 2**31


@contextmanager
def memory_errors() -> Iterator[None]:
    """dd tells of a full node table, or a full stack, by other exceptions than MemoryError."""
    try:
        yield
    except RecursionError as error:
        raise MemoryError from error
    except (ValueError, RuntimeError) as error:
        if "NULL" in str(error) or "memory" in str(error):
            raise MemoryError from error
        raise


class Manager:
    """A table of BDDs. Variables are named by strings, and start in the order in which they are
    declared.
    """

    def __init__(self, small: bool = False) -> None:
        """A `small` manager is much quicker to set up."""
        self._bdd = backend.BDD(2**26, 2**12) if small and HAS_CUDD else backend.BDD()
        if HAS_CUDD:
            self._bdd.configure(max_memory=_MAX_BYTES)
        self.false: Node = self._bdd.false
        self.true: Node = self._bdd.true

    def variable(self, name: str) -> Node:
        if name not in self._bdd.vars:
            self._bdd.declare(name)
        return self._bdd.var(name)

    def build(self, circuit: Circuit, inputs: Sequence[Node], most: int = 0) -> list[Node]:
        """Return the BDD of each output of the circuit. With `most`, the list is empty if a gate
        needs about that many nodes or more.
        """
        last_use = {operand >> 1: at for at, gate in enumerate(circuit.gates) for operand in gate}
        last_use.update(dict.fromkeys((output >> 1 for output in circuit.outputs), -1))
        nodes = [self.false, *inputs]
        for at, gate in enumerate(circuit.gates):
            first, second = (~nodes[each >> 1] if each & 1 else nodes[each >> 1] for each in gate)
            nodes.append(first & second)
            if most and at % 8 == 0 and self.size(nodes[-1]) > most:
                return []
            for operand in gate:
                if last_use[operand >> 1] == at:
                    nodes[operand >> 1] = None
        return [~nodes[each >> 1] if each & 1 else nodes[each >> 1] for each in circuit.outputs]

    def equivalence(self, first: Node, second: Node) -> Node:
        return self._bdd.ite(first, second, ~second)

    def and_exists(self, first: Node, second: Node, names: Collection[str]) -> Node:
        if HAS_CUDD:
            return backend.and_exists(first, second, names)
        return self._bdd.exist(names, first & second)

    def substitute(self, node: Node, values: Mapping[str, str] | Mapping[str, bool]) -> Node:
        """Rename variables, or fix them."""
        return self._bdd.let(dict(values), node) if values else node

    def compose(self, node: Node, functions: Mapping[str, Node]) -> Node:
        """Put functions in the place of variables, all at once."""
        needed = {name: functions[name] for name in self.support(node) & functions.keys()}
        return self._bdd.let(needed, node) if needed else node

    def restrict(self, node: Node, care: Node) -> Node:
        """A function that is the same within `care`, and likely smaller."""
        return backend.restrict(node, care) if HAS_CUDD else node & care

    def count(self, node: Node, variables: int) -> int:
        """Count the values of so many variables that satisfy the node, whose support must be among
        them. The count is exact, where dd's own is a float.
        """
        everything = 1 << variables
        counts = {self.true: everything, self.false: 0}
        pending = [node]
        while pending:
            top = pending[-1]
            if top in counts:
                pending.pop()
            elif missing := [child for child in (top.low, top.high) if child not in counts]:
                pending += missing
            else:
                # The children are those of the node without its negation.
                half = (counts[top.low] + counts[top.high]) // 2
                counts[top] = everything - half if top.negated else half
        return counts[node]

    def cofactors(self, node: Node) -> tuple[str, Node, Node]:
        """A node's top variable, and what it is if that is false and if it is true."""
        return (
            (node.var, ~node.low, ~node.high) if node.negated else (node.var, node.low, node.high)
        )

    def split(self, nodes: Sequence[Node]) -> tuple[str, list[tuple[Node, Node]]]:
        """The top variable of some nodes, and what each is if that is false and if it is true. Not
        all of them may be constants.
        """
        varying = [node for node in nodes if node != self.true and node != self.false]
        name: str = min(varying, key=lambda node: node.level).var
        return name, [self.cofactors(x)[1:] if x.var == name else (x, x) for x in nodes]

    def choice(self, name: str, if_true: Node, if_false: Node) -> Node:
        return self._bdd.ite(self._bdd.var(name), if_true, if_false)

    def circuit(self, root: Node, names: Sequence[str], most: float = math.inf) -> Circuit | None:
        """Return gates that compute the node from the named variables, or None if that takes more
        than `most`.
        """
        aig = Aig()
        leaves = {name: aig.leaf() for name in names}
        literals, pending = {self.true: TRUE, self.false: FALSE}, [root]
        while pending and len(aig) < most:
            if pending[-1] in literals:
                pending.pop()
                continue
            if ~pending[-1] in literals:
                node = pending.pop()
                literals[node] = literals[~node] ^ 1
                continue
            name, low, high = self.cofactors(pending[-1])
            if missing := [child for child in (low, high) if child not in literals]:
                pending += missing
                continue
            x, if_false, if_true = leaves[name], literals[low], literals[high]
            # Where a variable only ever helps, or only hinders, two gates do and propagate better.
            if (low & ~high) == self.false:
                literals[pending.pop()] = aig.or_(if_false, aig.and_(x, if_true))
            elif (high & ~low) == self.false:
                literals[pending.pop()] = aig.or_(if_true, aig.and_(x ^ 1, if_false))
            else:
                literals[pending.pop()] = aig.mux(x, if_true, if_false)
        return None if pending else Circuit(aig, list(leaves.values()), [literals[root]])

    def reorder(self) -> None:
        backend.reorder(self._bdd)

    def support(self, node: Node) -> set[str]:
        return set(self._bdd.support(node))

    def size(self, node: Node) -> int:
        return len(node)

    def pick(self, node: Node, names: Iterable[str]) -> list[bool]:
        """Values of the named variables that satisfy a node, which must not be false."""
        chosen = self._bdd.pick(node)
        return [bool(chosen.get(name, False)) for name in names]


class BddProver:
    """A `Prover` that builds the literal's BDD."""

    def __init__(self, aig: Aig, patterns: Mapping[int, int]) -> None:
        self._aig, self._manager = aig, Manager()

    def declare(self, leaves: Iterable[int]) -> None:
        """Give these leaves the first places in the variable order, as they come."""
        for leaf in leaves:
            self._manager.variable(f"x{leaf}")

    @memory_errors()
    def find(self, literal: int) -> set[int] | None:
        leaves = self._aig.leaves_below([literal])
        names = [f"x{leaf}" for leaf in leaves]
        variables = [self._manager.variable(name) for name in names]
        (node,) = self._manager.build(Circuit(self._aig, leaves, [literal]), variables)
        if node == self._manager.false:
            return None
        values = self._manager.pick(node, names)
        return {leaf for leaf, value in zip(leaves, values, strict=True) if value}

"""A circuit as rules, which is how a certificate holds an invariant."""

from bnlogic.aig.aig import TRUE, Circuit
from bnlogic.models import formula
from bnlogic.models.block import Block


def as_block(circuit: Circuit) -> Block:
    def spelled(literal: int) -> formula.Formula:
        atom = literal // 2 - 1 if literal > TRUE else formula.FALSE
        return (atom, formula.NOT) if literal & 1 else (atom,)

    rules = [(*spelled(a), *spelled(b), formula.and_of(2)) for a, b in circuit.gates]
    return Block(circuit.input_count, (), rules, list(map(spelled, circuit.outputs)))

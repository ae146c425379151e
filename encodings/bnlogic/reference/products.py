"""A floating-point product as a function of an integer product, and what holds of any such."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.aig.words import Word
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import Float, FloatCircuits, NumberCircuits
from bnlogic.reference.ieee import IeeeCircuits, Term


class Factoring(NamedTuple):
    """Two significands of one width, and the bits of the result given a word that is a·b."""

    a: Word
    b: Word
    result: Callable[[Word], Word]


def factorings(floats: NumberCircuits, a: Float, b: Float) -> list[Factoring]:
    """The ways in which a design may multiply. There is none unless the base is a power of 2."""
    if isinstance(floats, IeeeCircuits):
        pairs = zip(scalings(floats, a), scalings(floats, b), strict=True)
        return [
            Factoring(x.bits, y.bits, partial(_in_format, floats, a, b, x, y)) for x, y in pairs
        ]
    assert isinstance(floats, FloatCircuits)
    factoring = Factoring(
        flat(a.significand), flat(b.significand), partial(_in_system, floats, a, b)
    )
    return [factoring] if floats.system.base == 1 << floats.digits.width else []


def scalings(floats: IeeeCircuits, number: Float) -> list[Term]:
    """A subnormal's significand is taken as it stands, normalised, or doubled."""
    aig, x = floats.aig, floats.term(number)
    lowered, _ = words.subtract(aig, x.exponent, [x.bits[-1] ^ 1])
    doubled = words.mux(aig, x.bits[-1], x.bits, [FALSE, *x.bits[:-1]])
    return [x, floats.normalised(x), Term(x.negative, lowered, doubled)]


def _in_format(floats: IeeeCircuits, a: Float, b: Float, x: Term, y: Term, bits: Word) -> Word:
    return floats.round_product(a, b, floats.product(x, y, bits)).bits


def _in_system(floats: FloatCircuits, a: Float, b: Float, bits: Word) -> Word:
    step = floats.digits.width
    digits = [bits[start : start + step] for start in range(0, len(bits), step)]
    return floats.round(floats.exact_product(a, b, digits)).bits


def size_facts(aig: Aig, a: Word, b: Word, product: Word) -> int:
    """True whenever `product` is a·b. It says where the product's first 1 can be."""
    top = len(a) - 1
    reaches = _any_from(aig, product)
    facts = [
        aig.xor(reaches[0], aig.and_(aig.any(a), aig.any(b))) ^ 1,
        words.less(aig, words.constant((2 ** len(a) - 1) ** 2), product) ^ 1,
    ]
    for x, y in (a, b), (b, a):
        for place, reached in enumerate(_any_from(aig, x)):
            facts.append(aig.all([reached, y[top], reaches[place + top] ^ 1]) ^ 1)
            facts.append(aig.or_(reached, reaches[place + top + 1] ^ 1))
    return aig.all(facts)


def trailing_zero_facts(aig: Aig, a: Word, b: Word, product: Word) -> int:
    """True whenever `product` is a·b. It says where the product's last 1 is."""
    ours, theirs, last = (last_one(aig, word) for word in (a, b, product))
    return aig.all(
        aig.all([x, y, last[i + j] ^ 1]) ^ 1
        for i, x in enumerate(ours)
        for j, y in enumerate(theirs)
    )


def _any_from(aig: Aig, word: Word) -> Word:
    """For each place, whether the word has a 1 there or higher."""
    reached = [FALSE]
    for bit in reversed(word):
        reached.append(aig.or_(bit, reached[-1]))
    return reached[:0:-1]


def last_one(aig: Aig, word: Word) -> Word:
    """For each place, whether the lowest 1 of the word is there."""
    places, none = [], TRUE
    for bit in word:
        places.append(aig.and_(none, bit))
        none = aig.and_(none, bit ^ 1)
    return places

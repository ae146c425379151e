"""The inputs of a pair as functions of free bits, the parameters.

Every setting of the parameters is a valid input and every input has one, so no engine needs a
constraint, and a simulation may try any bits.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import cycle, islice

from bnlogic.aig import words
from bnlogic.aig.aig import TRUE, Aig, Circuit
from bnlogic.lowering.value_sets import MAX_LISTED, ValueSet
from bnlogic.models.domains import Assumption, Bits, Domain, Forms, Group, Input, Members
from bnlogic.models.neuron import Arithmetic
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.system import System
from bnlogic.reference import conversions
from bnlogic.reference.comparisons import Symbolic, lower_condition, order
from bnlogic.reference.floats import Float, FloatCircuits
from bnlogic.reference.values import SymbolicValue, ValueCircuits, choice, circuits_of

SAMPLE_LANES = 1024

_DISTINCT_SAMPLES = 128
_DIGITS = bytes.maketrans(b"\0\1", b"01")


class Coding(ABC):
    """How `width` parameters stand for one input. Constant literals are the integers 0 and 1, so
    the circuits that read the parameters also decode a concrete setting.
    """

    width: int
    # The possible values, where they are few.
    values: ValueSet | None = None

    @abstractmethod
    def encode(self, value: Group) -> list[int]: ...

    @abstractmethod
    def decode(self, bits: Sequence[int]) -> Group: ...

    @abstractmethod
    def is_canonical(self, aig: Aig, bits: Sequence[int]) -> int:
        """Whether the bits are what `encode` gives for their value."""

    def number(self, aig: Aig, bits: Sequence[int], system: AnySystem) -> SymbolicValue:
        """The input as a network in `system` takes it."""
        raise NotImplementedError

    def form(self, aig: Aig, bits: Sequence[int]) -> list[int]:
        """The input as a program takes it."""
        raise NotImplementedError


class _Listed(Coding):
    """A position in a short list. Any position past the end stands for the first value."""

    def __init__(self, listed: list[Group], form: Form | None = None) -> None:
        self._listed, self._form = listed, form
        self.width = (len(listed) - 1).bit_length()
        self.values = frozenset(value for (value,) in listed)

    def encode(self, value: Group) -> list[int]:
        return words.constant(self._listed.index(value), self.width)

    def decode(self, bits: Sequence[int]) -> Group:
        return self._listed[words.one_hot(Aig(), bits, len(self._listed)).index(1)]

    def is_canonical(self, aig: Aig, bits: Sequence[int]) -> int:
        return words.less(aig, bits, words.constant(len(self._listed)))

    def number(self, aig: Aig, bits: Sequence[int], system: AnySystem) -> SymbolicValue:
        numbers = [value for (value,) in self._listed]
        return choice(aig, zip(numbers, words.one_hot(aig, bits, len(numbers)), strict=True))

    def form(self, aig: Aig, bits: Sequence[int]) -> list[int]:
        if self._form is None:
            return list(bits)
        rows = [self._form.encode(value) for (value,) in self._listed]
        return words.select(aig, words.one_hot(aig, bits, len(rows)), rows, self._form.width)


class _Floats(Coding):
    """A member's bits. Any pattern that is not a member of every system stands for zero."""

    def __init__(self, systems: tuple[AnySystem, ...]) -> None:
        self._systems = systems
        # No small circuit converts between bases, so each base has parameters of its own.
        self._coded = systems if systems[0].base != systems[-1].base else systems[:1]
        self._plain = [circuits_of(Aig(), system) for system in self._coded]
        self.width = sum(floats.width for floats in self._plain)

    def encode(self, value: Group) -> list[int]:
        return [bit for floats in self._plain for bit in floats.constant(value[0]).bits]

    def decode(self, bits: Sequence[int]) -> Group:
        floats = self._plain[0]
        return (floats.value(self.number(floats.aig, bits, floats.system)),)

    def is_canonical(self, aig: Aig, bits: Sequence[int]) -> int:
        return words.equal(
            aig, bits, [x for each in self._coded for x in self.number(aig, bits, each).bits]
        )

    def number(self, aig: Aig, bits: Sequence[int], system: AnySystem) -> Float:
        first, last = circuits_of(aig, self._systems[0]), circuits_of(aig, self._systems[-1])
        ours = first.member_or_zero(bits[: first.width])
        if len(self._systems) == 1:
            return ours
        theirs = last.member_or_zero(bits[first.width :]) if len(self._coded) > 1 else None
        if not isinstance(first, FloatCircuits) or not isinstance(last, FloatCircuits):
            theirs = theirs or last.round_from(first.unpacked(ours))
            shared = aig.any(order(first, ours, last, theirs)) ^ 1
        elif theirs is None:
            theirs, shared = conversions.convert(first, ours, last)
        else:
            shared = conversions.same_value(first, ours, last, theirs)
        if system == first.system:
            return first.zero_unless(shared, ours)
        return last.zero_unless(shared, theirs)

    def form(self, aig: Aig, bits: Sequence[int]) -> list[int]:
        system = self._systems[0]
        assert isinstance(system, System)
        return conversions.one_hot_form(FloatCircuits(aig, system), self.number(aig, bits, system))


class _FormDigits(Coding):
    """A form's two signs and its digits in binary. What is no member's form stands for zero."""

    def __init__(self, form: Form) -> None:
        self._form = form
        self._digit_width = (form.system.base - 1).bit_length()
        self.width = 2 + self._digit_width * (form.exponent_digits + form.fraction_digits)

    def encode(self, value: Group) -> list[int]:
        base = self._form.system.base
        digits = [value[start : start + base].index(1) for start in range(2, len(value), base)]
        coded = [bit for digit in digits for bit in words.constant(digit, self._digit_width)]
        return [int(value[0]), int(value[1]), *coded]

    def decode(self, bits: Sequence[int]) -> Group:
        return tuple(self.form(Aig(), bits))

    def is_canonical(self, aig: Aig, bits: Sequence[int]) -> int:
        form, base = self.form(aig, bits), self._form.system.base
        digits = (
            conversions.binary_digit(aig, form[at : at + base]) for at in range(2, len(form), base)
        )
        return words.equal(aig, bits, [*form[:2], *(bit for digit in digits for bit in digit)])

    def form(self, aig: Aig, bits: Sequence[int]) -> list[int]:
        form, step = self._form, self._digit_width
        digits = [
            words.one_hot(aig, bits[start : start + step], form.system.base)
            for start in range(2, self.width, step)
        ]
        flat = [bit for digit in digits for bit in digit]
        if form.raw:
            return [bits[0], bits[1], *flat]
        exponent_is_zero = aig.all(digit[0] for digit in digits[: form.exponent_digits])
        leads_with_zero = digits[form.exponent_digits][0]
        signs = [aig.or_(bits[0], exponent_is_zero), bits[1]]
        return words.mux(aig, leads_with_zero, form.encode(0), signs + flat)


def _coding(domain: Domain) -> Coding:
    if isinstance(domain, Bits):
        return _Listed(domain.listed)
    if isinstance(domain, Forms):
        return _FormDigits(domain.form)
    assert isinstance(domain, Members)
    if min(system.member_count for system in domain.systems) <= MAX_LISTED and domain.listed:
        assert isinstance(domain.systems[0], System)
        return _Listed(domain.listed, Form(domain.systems[0]))
    return _Floats(domain.systems)


class Parameters:
    """The free bits behind `count` inputs. An input without the `assumption` stands for its first
    example.
    """

    def __init__(
        self, aig: Aig, domain: Domain, count: int, assumption: Assumption | None = None
    ) -> None:
        self.coding, self._aig, self._domain = _coding(domain), aig, domain
        self.groups = [aig.leaves(self.coding.width) for _ in range(count)]
        self.leaves = [leaf for group in self.groups for leaf in group]
        # For each parameter a word of SAMPLE_LANES bits: inputs worth simulating.
        self.samples = self._sample(domain, random.Random(0))
        self._admitted: Circuit | None = None
        # A literal that is true of the bits that meet the assumption, and so stand for an input of
        # their own.
        self.meet_assumption = TRUE
        if assumption is not None and count:
            holds = lower_condition(aig, assumption.condition, self.symbolic().__getitem__)
            self.meet_assumption = holds
            pairs = zip(self.groups, assumption.examples[0], strict=True)
            self.groups = [words.mux(aig, holds, x, self.coding.encode(y)) for x, y in pairs]
            self._admitted = Circuit(aig, self.leaves, [x for group in self.groups for x in group])
            examples = islice(cycle(map(self.encode, assumption.examples)), SAMPLE_LANES)
            self.samples = words_of(list(examples))

    def symbolic(self) -> list[Symbolic]:
        """The values of a `flat` input."""
        aig, domain = self._aig, self._domain
        if not isinstance(domain, Members):
            return [Symbolic.of_bit(bit) for x in self.groups for bit in self.coding.form(aig, x)]
        system = domain.systems[0]
        circuits = ValueCircuits(aig, Arithmetic(system))
        return [Symbolic(self.coding.number(aig, x, system), circuits) for x in self.groups]

    def encode(self, given: Input) -> list[int]:
        return [bit for value in given for bit in self.coding.encode(value)]

    def given(self, true_leaves: set[int]) -> Input:
        return self.decode([int(x in true_leaves) for x in self.leaves])

    def decode(self, bits: Sequence[int]) -> Input:
        step, bits = self.coding.width, self._admitted.evaluate(bits) if self._admitted else bits
        return tuple(self.coding.decode(bits[at : at + step]) for at in range(0, len(bits), step))

    def patterns(self, inputs: Sequence[Input]) -> list[int]:
        """For each parameter a word that has the inputs in its lanes, the first in the lowest."""
        return words_of([self.encode(given) for given in inputs])

    def _sample(self, domain: Domain, rng: random.Random) -> list[int]:
        if isinstance(domain, Bits):
            return [skewed_word(rng, SAMPLE_LANES) for _ in self.leaves]
        pool = [self.coding.encode(domain.sample(rng)) for _ in range(_DISTINCT_SAMPLES)]
        zero = self.coding.encode(domain.zero)
        samples = []
        for _ in self.groups:
            samples += words_of([zero, *reversed(rng.choices(pool, k=SAMPLE_LANES - 1))])
        return samples


def words_of(lanes: Sequence[Sequence[int] | str]) -> list[int]:
    """From each lane's bits to a word for each position, with the first lane in the lowest bit."""
    rows = [lane.encode() if isinstance(lane, str) else bytes(lane) for lane in reversed(lanes)]
    (width,) = set(map(len, rows)) or {0}
    digits = b"".join(rows).translate(_DIGITS)
    return [int(digits[position::width], 2) for position in range(width)]


def skewed_word(rng: random.Random, lanes: int) -> int:
    """Random bits: lane 0 is 0, lane 1 is 1, a quarter is mostly 0 and a quarter mostly 1."""
    quarter = lanes // 4

    def rare() -> int:
        return rng.getrandbits(quarter) & rng.getrandbits(quarter) & rng.getrandbits(quarter)

    skewed = rare() << quarter | rare() ^ (1 << quarter) - 1
    return (skewed << 2 * quarter | rng.getrandbits(2 * quarter)) & ~1 | 2

"""What one input of a pair ranges over: a bit, a number, or the form of a number."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import MINUS_ZERO, AnySystem, IeeeSystem, Special, is_negative, real
from bnlogic.numbers.rounding import Rounding, round_into
from bnlogic.numbers.system import Number, Parts, System, magnitude, ratio

# One input's value: a single bit or number, or all the bits of a form.
Group = tuple[Number, ...]
Input = tuple[Group, ...]

_MAX_LISTED = 20_000


class Domain(ABC):
    @property
    @abstractmethod
    def listed(self) -> list[Group] | None:
        """Every value, the simplest first, or None if there are too many to list."""

    @property
    @abstractmethod
    def zero(self) -> Group: ...

    @abstractmethod
    def sample(self, rng: random.Random) -> Group:
        """A random value, corner cases being likely."""

    @abstractmethod
    def simpler(self, value: Group) -> Iterator[Group]:
        """Values that a reader would rather see than this one, the simplest first."""

    def all_inputs(self, count: int, limit: int) -> Iterator[Input] | None:
        """Every input of `count` values, or None if there are more than `limit`."""
        if count == 0:
            return iter([()])
        if self.listed is None or count * math.log2(len(self.listed)) > math.log2(limit):
            return None
        return product(self.listed, repeat=count)


@dataclass(frozen=True)
class Bits(Domain):
    @property
    def listed(self) -> list[Group]:
        return [(0,), (1,)]

    @property
    def zero(self) -> Group:
        return (0,)

    def sample(self, rng: random.Random) -> Group:
        return (rng.getrandbits(1),)

    def simpler(self, value: Group) -> Iterator[Group]:
        if value != self.zero:
            yield self.zero


@dataclass(frozen=True)
class Members(Domain):
    """The numbers that all of `systems` have. IEEE formats come last."""

    systems: tuple[AnySystem, ...]

    def has(self, value: Number) -> bool:
        if isinstance(value, Special) and isinstance(self.systems[0], System):
            return False
        return all(value in system for system in self.systems)

    @cached_property
    def listed(self) -> list[Group] | None:
        smallest = min(self.systems, key=lambda system: system.member_count)
        if smallest.member_count > _MAX_LISTED:
            return None
        return [(value,) for value in sorted(filter(self.has, smallest.members()), key=_intricacy)]

    @property
    def zero(self) -> Group:
        return (0,)

    def sample(self, rng: random.Random) -> Group:
        for _ in range(8):
            value = _sample_member(rng.choice(self.systems), rng)
            if self.has(value):
                return (value,)
        return (rng.choice((1, -1)),)

    def simpler(self, value: Group) -> Iterator[Group]:
        (number,) = value
        system = self.systems[0]
        if isinstance(number, Special):
            yield self.zero
            return
        candidates: list[Number] = [
            0,
            1,
            -1,
            2,
            -2,
            ratio(1, 2),
            ratio(-1, 2),
            -number,
            int(number),
        ]
        for digits in range(1, min(system.p, 12)):
            short = shortened(system, digits)
            candidates += [round_into(short, number, rounding) for rounding in Rounding]
        for candidate in sorted(set(filter(self.has, candidates)), key=_intricacy):
            if _intricacy(candidate) < _intricacy(number):
                yield (candidate,)


@dataclass(frozen=True)
class Forms(Domain):
    """The bit strings that are a number's form."""

    form: Form

    @cached_property
    def _members(self) -> Members:
        return Members((self.form.system,))

    def _encode(self, value: Group) -> Group:
        return tuple(self.form.encode(value[0]))

    @cached_property
    def listed(self) -> list[Group] | None:
        values = None if self.form.raw else self._members.listed
        if values is None or len(values) * self.form.width > 10 * _MAX_LISTED:
            return None
        return [self._encode(value) for value in values]

    @property
    def zero(self) -> Group:
        return self._encode((0,))

    def sample(self, rng: random.Random) -> Group:
        if not self.form.raw:
            return self._encode(self._members.sample(rng))
        count = self.form.exponent_digits + self.form.fraction_digits
        digits = [rng.choice((0, rng.randrange(self.form.system.base))) for _ in range(count)]
        return tuple(self.form.assemble(rng.random() < 0.5, rng.random() < 0.5, digits))

    def simpler(self, value: Group) -> Iterator[Group]:
        number = self.form.decode(value)
        if self.form.raw or number is None:
            yield from {self.zero} - {value}
        else:
            yield from map(self._encode, self._members.simpler((number,)))


@dataclass(frozen=True)
class Assumption:
    """A condition on the inputs, whose variables are positions in a `flat` input."""

    condition: Condition
    # Inputs that meet the condition. There is at least one.
    examples: tuple[Input, ...]

    def admits(self, given: Input) -> bool:
        return self.condition.holds(flat(given))


def flat(given: Input) -> list[Number]:
    return [value for group in given for value in group]


def _intricacy(value: Number) -> tuple[int, bool, Number]:
    size = magnitude(real(value))
    return size.numerator.bit_length() + size.denominator.bit_length(), is_negative(value), size


def shortened(system: AnySystem, digits: int) -> System:
    """A system with so many digits, and with at least the range of the given one."""
    q = system.q if isinstance(system, System) else max(system.exponent_width, 8)
    return System(digits, q, system.base)


def _sample_member(system: AnySystem, rng: random.Random) -> Number:
    if rng.random() < 0.1:
        return rng.choice((0, 0, 1, -1))
    if isinstance(system, IeeeSystem):
        if rng.random() < 0.6:
            return round_into(system, _sample_member(System(system.p, 2, 2), rng))
        codes = 0, 1, system.infinity_code - 1, *(rng.randrange(system.infinity_code),) * 3
        size = system.size_of(rng.choice(codes))
        return rng.choice((size, -size or MINUS_ZERO))
    low, high, top = system.significands.start, system.significands.stop, system.max_exponent
    anywhere = rng.randrange(low, high)
    few_digits = anywhere - anywhere % system.base ** rng.randrange(system.p)
    significand = rng.choice((low, high - 1, few_digits, few_digits, anywhere, anywhere, anywhere))
    near_one = max(-top, min(top, rng.randint(-2, 3)))
    exponent = rng.choice((-top, top, rng.randint(-top, top), *[near_one] * 5))
    return system.value(Parts(rng.random() < 0.5, significand, exponent))


def start_domain(model: Model) -> tuple[Domain, int]:
    """What one input ranges over, and how many there are."""
    if isinstance(model, Network):
        return Members((model.numbers,)), len(model.inputs)
    assert isinstance(model, BooleanModel)
    form = model.input_form
    return (Forms(form), len(model.inputs) // form.width) if form else (Bits(), len(model.inputs))


def start_count(model: Model) -> int:
    count = len(model.inputs)
    if isinstance(model, Network):
        return int(model.numbers.member_count**count)
    assert isinstance(model, BooleanModel)
    if (form := model.input_form) is None:
        return 1 << count
    raw_count = 4 * form.system.base ** (form.exponent_digits + form.fraction_digits)
    return int((raw_count if form.raw else form.system.member_count) ** (count // form.width))

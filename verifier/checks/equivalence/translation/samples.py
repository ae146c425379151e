"""Members to simulate a scope on, aimed at zero, cancellation, ties and saturation."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import cycle, islice

from bnlogic.aig.words import Word
from bnlogic.lowering.inputs import skewed_word
from bnlogic.models.operations import Compare, Constant, Multiply, Select
from bnlogic.models.ranges import Range
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number, Parts
from verifier.checks.equivalence.translation.scopes import Derived, Reference, Slot
from verifier.runtime.effort import Budget

_LANES = Budget("translation.window_lanes", 4096, without_simulation=512)
# So many lanes of a free operand are aimed at the constants that it meets.
_AIMED_SHARE = 4
_ZERO = Parts(False, 0, 0)


class MemberSampler:
    def __init__(self, reference: Reference) -> None:
        self._reference, self._system = reference, reference.floats.system
        self._rng, self._lanes = random.Random(0), _LANES.value
        self._pairs, self._aimed = cache(self._draw_pairs), cache(self._draw_aimed)

    def of_slots(
        self,
        slots: Sequence[Slot],
        extra: Sequence[Mapping[int, Number]] = (),
        aims: Iterable[Sequence[Slot]] = (),
    ) -> tuple[list[Word], int]:
        """The words of every slot, and their mask. Each of `extra` is one more lane, with members
        for some free slots. `aims` are other scopes whose first free slot is that of this one.
        """
        lanes, chosen = self._lanes, dict[int, Word]()
        free = [at for at, slot in enumerate(slots) if isinstance(slot, Range)]
        for slot in slots:
            if (
                isinstance(slot, Derived)
                and len(pair := {*slot.operands} & {*free} - {*chosen}) == 2
            ):
                chosen.update(zip(pair, self._pairs(slot.operation == Multiply()), strict=True))
        for turn, at in enumerate(x for x in free if x not in chosen):
            targets = list(_targets(slots, at))
            for other in aims:
                targets += _targets(other, [isinstance(x, Range) for x in other].index(True))
            chosen[at] = self._turned(self._single(tuple(dict.fromkeys(targets))), 389 * turn)
        for at, words in chosen.items():
            allowed = slots[at]
            assert isinstance(allowed, Range)
            words = self._within(words, allowed)
            for lane, members in enumerate(extra, lanes):
                bits = (
                    self._reference.bits(members[at]) if at in members else [x & 1 for x in words]
                )
                words = [word | bit << lane for word, bit in zip(words, bits, strict=True)]
            chosen[at] = words
        mask = (1 << lanes + len(extra)) - 1
        evaluate = partial(self._reference.evaluate, mask=mask)
        return self._reference.fill(slots, chosen.__getitem__, evaluate, mask), mask

    def of_inputs(self, count: int, lanes: int) -> list[Word]:
        """In a lane, either all inputs are near 1, as in real data, or they are anywhere."""
        pools = self._pools
        rows = [[self._rng.choice(pools[lane % 3]) for lane in range(lanes)] for _ in range(count)]
        return [self._words([_ZERO, *row[1:]]) for row in rows]

    @cached_property
    def _pools(self) -> list[list[Parts]]:
        count = min(512, 4 * self._system.member_count)
        return [[self._draw(span) for _ in range(count)] for span in (1, 4, None)]

    def mostly(self, member: Number, others: Word, lanes: int, varied: bool = True) -> Word:
        """The member in all lanes or, if `varied`, in lane 0 and in about half of the others."""
        kept = skewed_word(self._rng, lanes) | 1 if varied else (1 << lanes) - 1
        bits = self._reference.bits(member)
        return [word & ~kept | kept * bit for word, bit in zip(others, bits, strict=True)]

    def _single(self, targets: tuple[tuple[bool, Number], ...]) -> Word:
        if not targets or self._system.member_count <= self._lanes:
            return self._plain
        share = max(1, self._lanes // _AIMED_SHARE // len(targets))
        words, mask = self._plain, (1 << self._lanes) - 1
        for target in targets:
            aimed = self._aimed(*target, share)
            words = [(word << share | more) & mask for word, more in zip(words, aimed, strict=True)]
        return words

    @cached_property
    def _plain(self) -> Word:
        system = self._system
        if system.member_count > self._lanes:
            return self._words([self._draw(None) for _ in range(self._lanes)])
        exponents = range(-system.max_exponent, system.max_exponent + 1)
        members = [
            Parts(s, m, e) for s in (False, True) for m in system.significands for e in exponents
        ]
        members += [_ZERO] * min(16, self._lanes - len(members))
        self._rng.shuffle(members)
        return self._words(list(islice(cycle(members), self._lanes)))

    def _draw_pairs(self, is_product: bool) -> tuple[Word, Word]:
        firsts = [self._draw(None) for _ in range(self._lanes)]
        return self._words(firsts), self._words([self._partner(is_product, x) for x in firsts])

    def _draw_aimed(self, is_product: bool, constant: Number, count: int) -> Word:
        parts = self._system.parts(round_into(self._system, constant))
        return self._words([self._partner(is_product, parts) for _ in range(count)])

    def _draw(self, span: int | None) -> Parts:
        rng, top = self._rng, self._system.max_exponent
        if rng.random() < 0.04:
            return _ZERO
        span = top if span is None else min(span, top)
        exponent = rng.choice((-span, span)) if rng.random() < 0.1 else rng.randint(-span, span)
        return Parts(rng.random() < 0.5, self._significand(), exponent)

    def _significand(self) -> int:
        """Long runs of 0 and of β − 1 make for long carries, ties and exact results."""
        rng, system = self._rng, self._system
        low, high = system.significands.start, system.significands.stop
        unit, anywhere = system.base ** rng.randrange(system.p), rng.randrange(low, high)
        short, tail = anywhere - anywhere % unit, rng.randrange(unit)
        return rng.choice((*[anywhere] * 4, short, short + unit - 1, low + tail, high - 1 - tail))

    def _partner(self, is_product: bool, first: Parts) -> Parts:
        """A member whose product or sum with the first is likely to be a corner case."""
        rng, system = self._rng, self._system
        low, high, top = system.significands.start, system.significands.stop, system.max_exponent
        if not first.significand or rng.random() < 0.15:
            return self._draw(None)
        nudge = rng.choice((-1, 1)) * rng.randrange(
            system.base ** rng.choice((0, 1, rng.randrange(system.p)))
        )
        if is_product:
            inverse = low * high // first.significand + nudge
            significand = rng.choice((inverse, inverse // 2, self._significand()))
            edge = rng.choice((-top, top, rng.randint(-top, top))) + rng.randint(-1, 1)
            exponent = edge - first.exponent
        else:
            gap = rng.choice((0, 0, rng.randint(-2, 2), rng.randint(-system.p - 2, system.p + 2)))
            # The sum with this one is just short of a power of the base.
            rest = (high - first.significand) * system.base ** max(-gap, 0) + nudge
            significand = rng.choice((first.significand + nudge, rest, self._significand()))
            exponent = first.exponent + gap
        significand, exponent = max(low, min(significand, high - 1)), max(-top, min(exponent, top))
        return Parts(rng.random() < 0.5, significand, exponent)

    def _within(self, words: Word, allowed: Range) -> Word:
        floats = self._reference.floats
        if allowed.listed is not None:
            members = self._rng.choices(sorted(allowed.listed), k=self._lanes)
            return self._words(list(map(cache(self._system.parts), members)))
        if len(allowed.signs) == 2:
            return words
        nonzero = 0
        for word in floats.from_bits(words).significand[-1]:
            nonzero |= word
        return [*words[:-1], nonzero if -1 in allowed.signs else 0]

    def _turned(self, words: Word, by: int) -> Word:
        by, mask = by % self._lanes, (1 << self._lanes) - 1
        return [(word << by | word >> self._lanes - by) & mask for word in words]

    def _words(self, members: Sequence[Parts]) -> Word:
        floats, system = self._reference.floats, self._system
        step, size = floats.digits.width, floats.width - 1 - floats.exponent_width

        def pattern(parts: Parts) -> str:
            negative, bits, exponent = parts
            if system.base != 1 << step:
                bits = sum(
                    x << step * at for at, x in enumerate(system.digits(bits, system.p)[::-1])
                )
            if bits:
                bits |= exponent + system.max_exponent << size | negative << floats.width - 1
            return f"{bits:0{floats.width}b}"

        columns = zip(*map(cache(pattern), reversed(members)), strict=True)
        return [int("".join(column), 2) for column in columns][::-1]


def _targets(slots: Sequence[Slot], free: int) -> Iterator[tuple[bool, Number]]:
    """The constants that a free slot meets, and whether as a factor."""
    for slot in slots:
        if isinstance(slot, Derived) and free in slot.operands:
            others = (slots[each] for each in slot.operands)
            is_product = slot.operation == Multiply()
            yield from (
                (is_product, x.member) for x in others if isinstance(x, Constant) and x.member
            )
            if isinstance(slot.operation, Select):
                yield from ((False, bound) for _, bound in slot.operation.conditions if bound)
            if isinstance(slot.operation, Compare) and slot.operation.bound:
                yield False, slot.operation.bound

"""Inputs that have an assumption, or the proof that there is none."""

import random
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from bnlogic.aig.aig import Aig
from bnlogic.lowering.inputs import Parameters
from bnlogic.models.boxes import Box, boxes_of
from bnlogic.models.conditions import Condition
from bnlogic.models.domains import Assumption, Domain, Group, Input, Members, flat
from bnlogic.numbers.ieee import real
from bnlogic.numbers.rounding import round_into
from bnlogic.numbers.system import Number, ratio
from bnlogic.reference.comparisons import lower_condition
from verifier.engines.solvers.choice import EngineChoice
from verifier.engines.solvers.combinational import find_quickly
from verifier.errors import InputError, ToolFault
from verifier.formats.arguments.input_sets import with_nearest_members

_MOST_TRIES, _VALUES_TRIED = 128, 512


def assumption_of(
    condition: Condition, domain: Domain, names: Sequence[str], source: str, notes: list[str]
) -> Assumption:
    """The assumption on inputs with these names. `source` is where the condition was written."""
    count = len(names)
    if isinstance(domain, Members):
        condition = with_nearest_members(
            condition, domain.systems, names, lambda message, _: InputError(message, source), notes
        )
    boxes = boxes_of(condition, domain.systems[0]) if isinstance(domain, Members) else [{}]
    tries = min(_MOST_TRIES, 2 + _VALUES_TRIED // (count + 1))
    tried = dict.fromkeys(islice(_inputs_in(boxes, domain, count), tries))
    examples = [given for given in tried if condition.holds(flat(given))]
    if boxes and not examples:
        aig = Aig()
        parameters = Parameters(aig, domain, count)
        literal = lower_condition(aig, condition, parameters.symbolic().__getitem__)
        if (witness := find_quickly(aig, literal, EngineChoice.SAT)) is not None:
            examples = [parameters.given(witness)]
            if not condition.holds(flat(examples[0])):
                raise ToolFault("an input that SAT found does not have the assumption")
    if not examples:
        where = (
            f" in {' and '.join(map(str, domain.systems))}" if isinstance(domain, Members) else ""
        )
        raise InputError(f"the set of inputs is empty{where}, so there is nothing to prove", source)
    return Assumption(condition, tuple(examples))


def _inputs_in(boxes: list[Box], domain: Domain, count: int) -> Iterator[Input]:
    rng = random.Random(0)

    def value(box: Box, variable: int) -> Group:
        if variable not in box or not isinstance(domain, Members):
            return domain.sample(rng)
        low, high = box[variable]
        for kind in rng.sample(range(6), 6):
            x = (
                (low, high)[kind]
                if kind < 2
                else domain.sample(rng)[0]
                if kind < 4
                else between(low, high)
            )
            if low <= x <= high and domain.has(x):
                return (x,)
        return domain.sample(rng)

    def between(low: Number, high: Number) -> Number:
        assert isinstance(domain, Members)
        x = low + (high - low) * ratio(rng.randrange(1 << 30), 1 << 30)
        for system in domain.systems:
            x = real(round_into(system, max(-system.greatest, min(x, system.greatest))))
        return x

    return (tuple(value(box, at) for at in range(count)) for box in cycle(boxes))

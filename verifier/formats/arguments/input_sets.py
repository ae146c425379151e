"""What a user is told about the intervals that a condition gives the inputs."""

from collections.abc import Callable, Sequence

from bnlogic.models.conditions import Condition
from bnlogic.models.intervals import NoSharedMember, widened
from bnlogic.models.linear import LinearComparison
from bnlogic.numbers.ieee import AnySystem
from bnlogic.numbers.text import compact_text
from verifier.errors import InputError
from verifier.formats.scanner import shown

_SHOWN = 4
_EXACT_SUMS = (
    "an equality between sums of inputs is taken exactly, so it admits no input if no members "
    "meet it; two inequalities give it room"
)


def with_nearest_members(
    condition: Condition,
    systems: Sequence[AnySystem],
    names: Sequence[str],
    error: Callable[[str, int | None], InputError],
    notes: list[str],
) -> Condition:
    """Lets each interval without a member stand for the nearest one, and refuses a condition whose
    bounds no real number meets. `error` locates a message at a place in the condition's code.
    """
    where = " and ".join(map(str, systems))
    try:
        found = widened(condition, systems, len(names))
    except NoSharedMember as missing:
        name = shown(names[missing.args[0]])
        raise error(f"{where} share no number in or near the interval of {name}", None) from None
    if found.contradiction:
        name = shown(names[found.contradiction.variable])
        message = f"the set of inputs is empty: no real number meets the bounds on {name}"
        raise error(message, found.contradiction.place)
    if found.stand_ins:
        listed = _listed([f"{names[x]} = {compact_text(member)}" for x, member in found.stand_ins])
        notes.append(f"an interval with no member of {where} stands for the nearest: {listed}")
    if found.empty_parts:
        listed = _listed(list(dict.fromkeys(names[x.variable] for x in found.empty_parts)))
        note = f"a branch has no inputs, since no real number meets its bounds on {listed}"
        notes += [note] * (not any(x.startswith("a branch has no inputs") for x in notes))
    sums = (x for x in condition.comparisons if isinstance(x, LinearComparison))
    if any(x.relation == "==" for x in sums) and _EXACT_SUMS not in notes:
        notes.append(_EXACT_SUMS)
    return found.condition


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more

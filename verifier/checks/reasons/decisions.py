"""What is explained: the decision that the user names, or else the one that the model makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bnlogic.lowering.value_sets import exact_sets
from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition, all_of, bounded, no_nan, wins
from bnlogic.models.domains import Input
from bnlogic.models.network import Network
from bnlogic.numbers.system import Number
from bnlogic.numbers.text import compact_text
from verifier.checks.reasons.problem import Decision, Observation
from verifier.errors import InputError
from verifier.evidence.display import output_names, output_values
from verifier.formats.names import quoted

_SHOWN_VALUES = 8

State = Sequence[Number]


@dataclass(frozen=True)
class WordedDecision:
    """A decision, and predicates such as "answers setosa" of which the model is the subject."""

    decision: Decision
    words: str
    describe: Callable[[State], str]

    def instead(self, seen: Observation) -> str:
        """What the model does in a run in which the decision fails."""
        return "prints nothing" if seen.state is None else self.describe(seen.state)


def is_greatest(model: Model, place: int) -> Condition:
    """The condition that this place of the print list wins, and no output is NaN. A tie goes to the
    first.
    """
    return defined(model, wins(place, model.printed))


def defined(model: Model, claim: Condition) -> Condition:
    """The claim, and that no value in it is NaN."""
    has_nan = isinstance(model, Network) and model.arithmetic.is_ieee
    return all_of([no_nan(claim.variables), claim]) if has_nan else claim


def claimed(
    model: Model, given: Input, claim: Condition, text: str, in_the_end: bool
) -> WordedDecision:
    """The decision that a formula is true. It is bad input if the formula is false on `given`."""

    def describe(state: State) -> str:
        values = [(model.names[x], state[x]) for x in claim.variables]
        return f"{'keeps coming to' if in_the_end else 'has'} {_assignments(values)}"

    decision = Decision(defined(model, claim), in_the_end)
    worded = WordedDecision(decision, f"{'ends in' if in_the_end else 'has'} {text}", describe)
    seen = _observed(model, given, decision)
    if not seen.holds:
        flag = "--ends-in" if in_the_end else "--claim"
        hint = ""
        if _observed(model, given, Decision(defined(model, ~claim), in_the_end)).holds:
            hint = f"; to ask why, give {flag} '!({text})'"
        elif in_the_end:
            hint = "; the run ends in a cycle, in only some states of which the formula holds"
        raise InputError(
            f"{flag} is false on this input, where the model {worded.instead(seen)}{hint}"
        )
    return worded


def made_by(model: Model, given: Input, classes: Sequence[str] = ()) -> WordedDecision:
    """The first output if that consists of bits, and else the place of its greatest value. The one
    logit before a Sigmoid decides for 1 if it is positive. `classes` are the labels for which a
    single output stands when it is not positive, and when it is.
    """
    state = _observed(model, given, Decision(Condition())).state
    assert state is not None
    if _prints_bits(model):
        describe = partial(_label, model, classes) if classes else partial(_output, model)
        condition = all_of(bounded(x, "==", state[x]) for x in model.printed)
        return WordedDecision(Decision(condition), describe(state), describe)
    if len(model.printed) == 1 and isinstance(model, Network) and "Sigmoid" in model.head:
        (logit,), describe = model.printed, partial(_label, model, ("0", "1"))
        condition = bounded(logit, ">" if state[logit] > 0 else "<=", 0)
        if condition.holds(state):
            return WordedDecision(Decision(condition), describe(state), describe)
    elif len(model.printed) == 1:
        example = f"{quoted(model.printed_names[0])} > 0"
        message = f"the only output is a number, so name the decision, as in --claim '{example}'"
        raise InputError(message, model.source)
    if len(model.printed) == 1 or (winner := _winner(model, state)) is None:
        raise InputError("an output is NaN on this input, so there is no decision", model.source)
    describe = partial(_class, model)
    return WordedDecision(Decision(is_greatest(model, winner)), describe(state), describe)


def _observed(model: Model, given: Input, decision: Decision) -> Observation:
    seen = decision.observe(model, given)
    if seen is None or seen.state is None:
        raise InputError("nothing is printed on this input, so there is no decision", model.source)
    return seen


def _prints_bits(model: Model) -> bool:
    """Whether the model prints only bits. A sign counts as a bit."""
    if not isinstance(model, Network):
        return True
    sets = exact_sets(model, None)
    return all((values := sets[x]) is not None and values <= {-1, 0, 1} for x in model.printed)


def _winner(model: Model, state: State) -> int | None:
    values = [state[x] for x in model.printed]
    best = max(range(len(values)), key=values.__getitem__)
    return best if is_greatest(model, best).holds(state) else None


def _class(model: Model, state: State) -> str:
    winner = _winner(model, state)
    return "prints NaN" if winner is None else f"answers {quoted(model.printed_names[winner])}"


def _label(model: Model, classes: Sequence[str], state: State) -> str:
    return f"answers {classes[state[model.printed[0]] > 0]}"


def _output(model: Model, state: State) -> str:
    values = output_values(model, [state[x] for x in model.printed])
    return f"prints {_assignments(list(zip(output_names(model), values, strict=True)))}"


def _assignments(values: Sequence[tuple[str, Number | str]]) -> str:
    shown = [
        f"{quoted(name)} = {x if isinstance(x, str) else compact_text(x)}"
        for name, x in values[:_SHOWN_VALUES]
    ]
    return ", ".join(shown + ["..."] * (len(values) > _SHOWN_VALUES))

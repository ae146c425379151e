"""Keeps a claim about a model's probabilities from being taken for one about its logits."""

from bnlogic.models.attention import NodeValue
from bnlogic.models.base import Model
from bnlogic.models.conditions import Atom, Condition, variables_of
from bnlogic.models.linear import LinearComparison
from bnlogic.models.network import HeadTraits, Network
from bnlogic.numbers.ieee import INFINITY
from verifier.errors import InputError
from verifier.formats.models import is_onnx


def check_claim(model: Model, claim: Condition) -> None:
    """Refuses a claim that says more of the outputs than their order, if a head was left off."""
    outputs = set(model.printed)
    for atom in claim.comparisons if _head(model) else ():
        if outputs & (named := set(variables_of(atom))) and not (
            named <= outputs and _is_order(atom)
        ):
            raise _refusal(model, "a claim may only compare two outputs, as `Y_0 > Y_1` does")
        if outputs & named:
            check_decision(model)


def check_decision(model: Model) -> None:
    """Refuses a question on the order of the outputs, if the head can lose that order."""
    if _traits(model).saturates:
        raise _refusal(model, "the order of its outputs is not known: a Sigmoid ties large logits")


def check_pair(left: Model, right: Model, has_tolerance: bool, same_argmax: bool) -> None:
    """Refuses a comparison of two models that would not be one of their files' own outputs."""
    for model, other in ((left, right), (right, left)):
        if _head(model) and has_tolerance:
            raise _refusal(model, "--within cannot be asked of its outputs")
        if _head(model) and same_argmax and len(model.printed) == 1:
            raise _refusal(model, "its single output has no argmax")
        if (
            _head(model)
            and not same_argmax
            and is_onnx(other.source)
            and _traits(other).digests != _traits(model).digests
        ):
            raise _refusal(model, f"only --same-argmax compares it with {other.source}")
        if same_argmax:
            check_decision(model)
            ours, theirs = _traits(model).labels, _traits(other).labels
            if ours and theirs and ours != theirs:
                raise _refusal(
                    model, f"it cannot be compared with {other.source}, whose labels differ"
                )


def _traits(model: Model) -> HeadTraits:
    return model.head_traits if isinstance(model, Network) else HeadTraits()


def _head(model: Model) -> tuple[str, ...]:
    return model.head if isinstance(model, Network) else ()


def _is_order(atom: Atom) -> bool:
    """Whether it compares two values and no more, or only asks that a sum is no NaN."""
    if isinstance(atom, LinearComparison):
        is_difference = len(atom.terms) == 2 and sum(c for _, c in atom.terms) == 0
        return atom.bound == INFINITY or (is_difference and atom.bound == 0)
    return isinstance(atom.left, NodeValue) and isinstance(atom.right, NodeValue)


def _refusal(model: Model, consequence: str) -> InputError:
    message = f"its head ({', '.join(_head(model))}) is not computed, so {consequence}"
    return InputError(f"{message}; add --logits if the logits before it are meant", model.source)

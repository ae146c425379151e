"""What a kind of fact is: a function from a claim and such facts to obligations.

The function's contract is that the claim holds if it raises nothing and every obligation is met,
whatever the facts are. Its module opens with why that is so.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from bnlogic.aig.aig import Aig
from bnlogic.models.base import Model
from verifier.formats.certificate import Certificate, Claim, Fact


@dataclass(frozen=True)
class Obligation:
    """It is met if the literal is never true, and then the statement holds."""

    statement: str
    aig: Aig
    literal: int
    is_lemma: bool = False


@dataclass(frozen=True)
class Deferred:
    """An obligation that is worked out on whichever core is free. It is met if `work` raises no
    `Rejected`, and all that it returns is met. A check that needs no SAT call returns nothing.

    `work` must be picklable, such as a `partial` of a module's function.
    """

    statement: str
    work: Callable[[], Iterable[Obligation]]
    is_lemma: bool = False


@dataclass(frozen=True)
class FactKind:
    facts: type[Fact]
    # The claims that such facts can prove. The function is called with no other.
    claims: tuple[type[Claim], ...]
    # It takes the certificate and the models of its files.
    obligations: Callable[[Certificate[Any], list[Model]], Iterable[Obligation | Deferred]]


def worked_out(obligations: Iterable[Obligation | Deferred]) -> Iterator[Obligation]:
    for each in obligations:
        yield from each.work() if isinstance(each, Deferred) else [each]

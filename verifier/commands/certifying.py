"""`--certificate` for the claims about one file with no export: `prove`, the long run, units."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bnlogic.models.base import Model
from bnlogic.models.domains import Assumption, flat
from bnlogic.models.fixing import from_any_state
from bnlogic.models.network import Network
from bnlogic.numbers.system import Number
from bnlogic.products.unit import Unit
from verifier.checks.certificates import long_run, safety
from verifier.checks.certificates.certification import listed_values
from verifier.commands.extras import CERTIFICATE
from verifier.commands.question import CIRCUIT_NOT_STORED
from verifier.commands.storing import file_of
from verifier.errors import GaveUp, InputError, Rejected, Undecided
from verifier.formats.arguments.inputs import named_items
from verifier.formats.certificate import (
    VERSION,
    Attractors,
    Certificate,
    Claim,
    Cycle,
    Fact,
    File,
    FixedPoints,
    Holds,
    IsUnit,
    Transient,
    certificate_text,
)
from verifier.formats.files import read_bytes
from verifier.formats.models import is_aiger
from verifier.kernel.invariants import Inductive
from verifier.kernel.machines import machine_of
from verifier.kernel.obligations import models_of, obligations
from verifier.results import Attractor
from verifier.runtime.session import Session

if TYPE_CHECKING:
    from verifier.checks.arithmetic.unit import UnitCheck

# From a certificate without facts, and the models of its files, to the facts.
_Finder = Callable[[Certificate[None], list[Model]], Fact]


def certify_transient(
    session: Session[Any, Any], model: Model, time: int, slowest: Sequence[Number]
) -> None:
    claim = Transient(time, session.request.all_states)
    _of_model(session, claim, model, lambda _, x: long_run.transient_facts(claim, x[0], slowest))


def certify_census(
    session: Session[Any, Any], model: Model, listed: Sequence[Attractor], only_fixed: bool
) -> None:
    """Attach the certificate of a count of attractors. `listed` must be all that the question
    counts.
    """
    asked = session.request
    cycles = [Cycle(x.period, long_run.values_text(x.states[0].values())) for x in listed]
    flags = asked.all_states, asked.assume, asked.where
    claim = (
        FixedPoints([x.state for x in cycles], *flags) if only_fixed else Attractors(cycles, *flags)
    )
    _of_model(session, claim, model, lambda blank, x: long_run.census_facts(blank, x[0]))


def certify_ending(session: Session[Any, Any], model: Model) -> None:
    claim = Holds(ends_in=session.request.ends_in, assume=session.request.assume)
    _of_model(session, claim, model, lambda _, x: long_run.ending_facts(claim, x[0]))


def certify_always(session: Session[Any, Any], model: Model, assumption: Assumption) -> None:
    claim = Holds(always=session.request.always, assume=session.request.assume)

    def find(blank: Certificate[None], models: list[Model]) -> Fact:
        example = long_run.values_text(flat(assumption.examples[0]))
        facts = Inductive(
            example=None if claim.assume is None else example, values=listed_values(models[0])
        )
        machine = machine_of(claim, blank.files[0], models, facts.example, facts.values)
        return safety.invariant_facts(machine, facts, session.request.choice)

    _of_model(session, claim, model, find)


def certify_circuit(session: Session[Any, Any], path: str) -> None:
    claim, file = Holds(), _circuit_file(path, read_bytes(path))

    def find(*_: object) -> Fact:
        machine = machine_of(claim, file, [], None, {})
        return safety.invariant_facts(machine, Inductive(), session.request.choice)

    _attach(session, Certificate(VERSION, claim, [file], None), [], find)


def certify_unit(session: Session[Any, Any], data: bytes, unit: Unit, check: "UnitCheck") -> None:
    """Attach the certificate of an IEEE unit. `data` is the content of the file that `check` has
    proved.
    """
    from verifier.checks.certificates.units import unit_facts

    asked = session.request
    operands, tie = asked.wiring.operands, asked.wiring.tie or {}
    tied = named_items(tie) if isinstance(tie, str) else tie
    claim = IsUnit(
        asked.operation,
        asked.system.name,
        asked.rounding.value,
        unit.latency,
        operands if operands is None or isinstance(operands, str) else list(operands),
        asked.wiring.result,
        {name: x if isinstance(x, str) else str(int(x)) for name, x in tied.items()},
        asked.assume,
    )
    blank = Certificate(VERSION, claim, [_circuit_file(asked.file, data)], None)
    _attach(session, blank, [], lambda *_: unit_facts(claim, unit, check))


def _circuit_file(path: str, data: bytes) -> File:
    if data.startswith(b"aag"):
        with suppress(UnicodeDecodeError):
            return File.of(str(path), data.decode(), {})
    return File.of(str(path), data, {})


def _of_model(session: Session[Any, Any], claim: Claim, model: Model, find: _Finder) -> None:
    """Attach the certificate of a claim about one model. `model` is the one that was checked, after
    any `--all-states`.
    """
    if is_aiger(model.source):
        session.attach(CERTIFICATE, GaveUp(CIRCUIT_NOT_STORED))
    elif isinstance(model, Network) and model.arithmetic.is_ieee:
        reason = "an IEEE format has no one-hot form to store facts about"
        session.attach(CERTIFICATE, GaveUp(reason))
    else:
        blank = Certificate(VERSION, claim, [file_of(model, None)], None)
        (stored,) = models_of(blank, [])
        if model != (from_any_state(stored) if getattr(claim, "all_states", False) else stored):
            raise InputError("the file changed while it was checked", model.source)
        _attach(session, blank, [stored], find)


def _attach(
    session: Session[Any, Any], blank: Certificate[None], models: list[Model], find: _Finder
) -> None:
    session.progress("proved; finding the facts for a certificate")
    try:
        certificate = replace(blank, facts=find(blank, models))
        # The engines have met the obligations in their own way. This checks all but those.
        obligations(certificate, models)
    except Rejected as error:
        session.attach(CERTIFICATE, GaveUp(f"the kernel would reject it: {error}"))
    except Undecided as error:
        session.attach(CERTIFICATE, GaveUp(error.reason))
    else:
        session.attach(CERTIFICATE, certificate_text(certificate))

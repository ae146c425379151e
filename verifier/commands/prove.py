"""`verify prove`."""

import os
from dataclasses import dataclass, replace
from typing import Self

from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition
from bnlogic.models.domains import Assumption, start_count, start_domain
from bnlogic.models.network import Network
from verifier.checks.assumptions import assumption_of
from verifier.checks.logits import check_claim, check_decision
from verifier.checks.properties import PropertyCheck, PropertyProof, Violation
from verifier.commands.aiger import prove_circuit
from verifier.commands.around import AroundCheck
from verifier.commands.extras import CERTIFICATE, Extras, PathSpec
from verifier.commands.options import engine_choice
from verifier.commands.question import (
    Question,
    load_models,
    show_runs,
)
from verifier.errors import GaveUp, InputError
from verifier.evidence import violations
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.inputs import Given
from verifier.formats.arguments.neighbourhoods import Neighbourhoods, PointsSpec, RangeSpec
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.files import decoded, read_unpacked
from verifier.formats.models import is_aiger
from verifier.formats.vnnlib import read_vnnlib
from verifier.results import ProveResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress

# With so few inputs, an invariant can be found for what the floating-point bounds have proved.
_MOST_STARTS_WITHOUT_BOUNDS = 2**12


def prove(
    file: str | os.PathLike[str],
    property: PathSpec = None,
    *,
    assume: str | None = None,
    always: str | None = None,
    ends_in: str | None = None,
    around: PointsSpec | None = None,
    radius: Given | None = None,
    range: RangeSpec | None = None,
    logits: bool = False,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    certificate: PathSpec = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
    witness: PathSpec = None,
) -> ProveResult:
    """Decide whether the formula `always` holds in every output round, on all inputs of which
    `assume` is true. `property` is a VNN-LIB file, which takes the place of `always`. So does
    `ends_in`, a formula that is to hold in all states of every attractor that a run ends in.

    `around` gives points, as numbers or as a .npy or CSV file. The inputs are then those within
    `radius` of each point and inside `range`, and without `always` the claim is that the decision
    stays. The radius "max" asks for the largest. `logits` says that a claim on the outputs of an
    ONNX classifier is about its logits.

    Without a formula, the claim about an AIGER circuit is that no bad signal is ever true.
    """
    is_circuit = is_aiger(os.fspath(file)) and (always, ends_in) == (None, None)
    neighbourhoods = Neighbourhoods.of(around, radius, range)
    if neighbourhoods and (property, ends_in) != (None, None):
        raise InputError("--around takes the place of a VNN-LIB file, and is not for --ends-in")
    if is_circuit and (property, assume, neighbourhoods) != (None,) * 3:
        raise InputError(
            "an AIGER circuit has its own bad signals and constraints", os.fspath(file)
        )
    if not is_circuit and not neighbourhoods and (property, always, ends_in).count(None) != 2:
        raise InputError(
            "give either --always FORMULA or a VNN-LIB file or --ends-in FORMULA or --around"
        )
    if not is_circuit and witness is not None:
        raise InputError("--witness is for the bad signals of an AIGER circuit")
    points = neighbourhoods.path if neighbourhoods else None
    extras = Extras.of(
        [file, property, points], certificate=certificate, report=report, vcd=vcd, witness=witness
    )
    return ProveQuestion(
        file=os.fspath(file),
        property=None if property is None else os.fspath(property),
        assume=assume,
        always=always,
        ends_in=ends_in,
        around=neighbourhoods,
        logits=logits,
        reading=Reading.of(fix, system, sum, approximate),
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
        extras=extras,
    ).ask(progress)


@dataclass(frozen=True, kw_only=True)
class ProveQuestion(Question[ProveResult]):
    file: str
    property: str | None
    assume: str | None
    always: str | None
    ends_in: str | None
    around: Neighbourhoods | None = None
    logits: bool = False

    def draft(self) -> ProveResult:
        return ProveResult(
            verdict=Verdict.UNKNOWN,
            file=self.file,
            property=self.property,
            assume=self.assume,
            always=self.always,
            ends_in=self.ends_in,
            around=self.around.text if self.around else None,
            radius=self.around.radius_text if self.around else None,
            range=self.around.limits if self.around else None,
        )

    def decide(self, session: Session[Self, ProveResult]) -> None:
        if is_aiger(self.file) and (self.always, self.ends_in) == (None, None):
            prove_circuit(session, self.file)
            return
        if self.ends_in is not None:
            from verifier.commands.ends_in import prove_ending

            prove_ending(session, self.file, self.ends_in)
            return
        (model,) = load_models(session, self.file)
        with session.reading([self.property or self.file]) as notes:
            inputs, always = _conditions(self, model, notes)
        if not self.logits:
            check_claim(model, always)
            if self.around and self.always is None:
                check_decision(model)
        if self.around:
            if not isinstance(model, Network):
                raise InputError("--around is for a network", model.source)
            claim = None if self.always is None else always
            session.attach(CERTIFICATE, GaveUp("a claim with --around has none"))
            AroundCheck(session, model, self.around, inputs, claim).run()
            return
        domain, count = start_domain(model)
        names = model.input_names[:: len(model.inputs) // count] if count else []
        notes = []
        assumption = assumption_of(inputs, domain, names, self.property or "--assume", notes)
        session.note(*notes)
        session.progress("proving")
        check = PropertyCheck(model, assumption, always, self.choice, session.establish)
        outcome = check.run()
        if isinstance(outcome, PropertyProof):
            _proved(session, check, outcome)
            self._certify(session, model, assumption, outcome)
        elif isinstance(outcome, Violation):
            _refuted(session, check, outcome, model, always)
        else:
            session.give_up(outcome)

    def _certify(
        self,
        session: Session[Self, ProveResult],
        model: Model,
        inputs: Assumption,
        proof: PropertyProof,
    ) -> None:
        if self.extras.certificate is None:
            return
        if proof.is_by_bounds and start_count(model) > _MOST_STARTS_WITHOUT_BOUNDS:
            session.attach(CERTIFICATE, GaveUp("only the floating-point bounds have proved it"))
        elif self.property is not None:
            session.attach(CERTIFICATE, GaveUp("a VNN-LIB property has none"))
        else:
            from verifier.commands.certifying import certify_always

            certify_always(session, model, inputs)


def _conditions(
    asked: ProveQuestion, model: Model, notes: list[str]
) -> tuple[Condition, Condition]:
    """The assumption, over the inputs' positions, and the claim, over the state's variables."""
    inputs = Condition()
    if asked.assume is not None:
        places = {name: at for at, name in enumerate(model.input_names)}
        inputs = read_condition("--assume", asked.assume, model, places)
    if asked.property is None and asked.always is None:
        return inputs, Condition()
    if asked.property is None:
        places = {name: at for at, name in enumerate(model.names)}
        return inputs, read_condition("--always", asked.always or "", model, places)
    if not isinstance(model, Network):
        raise InputError(
            "a VNN-LIB file is about a network; a program takes --always", model.source
        )
    source = decoded(asked.property, read_unpacked(asked.property))
    conditions = read_vnnlib(source, model, None if asked.assume is None else inputs)
    notes += source.notes
    return conditions


def _proved(
    session: Session[ProveQuestion, ProveResult], check: PropertyCheck, proof: PropertyProof
) -> None:
    proved = replace(session.result, verdict=Verdict.PROVED, method=proof.method)
    if not check.has_printed:
        doubt = "no input that was tried gives any output"
        session.publish(replace(proved, notes=(*proved.notes, doubt)))
    if (prints := check.ever_prints()) is not None:
        vacuous = ("no input gives any output, so the claim is vacuous",) * (not prints)
        session.publish(replace(proved, notes=proved.notes + vacuous))


def _refuted(
    session: Session[ProveQuestion, ProveResult],
    check: PropertyCheck,
    found: Violation,
    model: Model,
    always: Condition,
) -> None:
    refuted = replace(session.result, verdict=Verdict.REFUTED, method=found.method)
    example = violations.counterexample(model, always, found.input, found.round)
    session.publish(replace(refuted, counterexample=example))
    if (simpler := check.simplified(found)) != found:
        example = violations.counterexample(model, always, simpler.input, simpler.round)
    causes = violations.causes(model, always, simpler.input, simpler.round)
    session.publish(replace(refuted, counterexample=replace(example, causes=causes)))
    runs = [violations.shown_run(model, always, simpler.input, simpler.round)]
    show_runs(session, lambda: runs)

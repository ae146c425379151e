"""`verify prove`."""

import os
from dataclasses import dataclass, replace
from functools import partial

from bnlogic.models.base import Model
from bnlogic.models.conditions import Condition, all_of
from bnlogic.models.domains import start_domain
from bnlogic.models.network import Network
from verifier.checks.assumptions import assumption_of
from verifier.checks.properties import Holds, PropertyCheck, Violation
from verifier.commands.aiger import prove_circuit
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.options import as_read, engine_choice, run_check, show_runs
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import InputError
from verifier.evidence import violations
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.files import read_source
from verifier.formats.models import is_aiger
from verifier.formats.vnnlib import read_vnnlib
from verifier.results import ProveResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.supervision import Channel, Progress, gave_up


def prove(
    file: str | os.PathLike[str],
    property: PathSpec = None,
    *,
    assume: str | None = None,
    always: str | None = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
    vcd: PathSpec = None,
    witness: PathSpec = None,
) -> ProveResult:
    """Decide whether the formula `always` holds in every output round, on all inputs of which
    `assume` is true. `property` is a VNN-LIB file, which takes the place of `always`.

    An AIGER circuit takes none of the three. Its claim is that no bad signal is ever true.
    """
    is_circuit = is_aiger(os.fspath(file))
    if is_circuit and (property, assume, always) != (None, None, None):
        raise InputError(
            "an AIGER circuit has its own bad signals and constraints", os.fspath(file)
        )
    if not is_circuit and (property is None) == (always is None):
        raise InputError("give either --always FORMULA or a VNN-LIB file")
    if not is_circuit and witness is not None:
        raise InputError("--witness is for an AIGER circuit")
    extras = Extras.of([file, property], report=report, vcd=vcd, witness=witness)
    blank = ProveResult(
        verdict=Verdict.UNKNOWN,
        file=os.fspath(file),
        property=None if property is None else os.fspath(property),
        assume=assume,
        always=always,
    )
    job = _Job(Reading.of(fix, system, sum, approximate), engine_choice(engine), extras)
    check = partial(job.run, blank)
    if is_circuit:
        check = partial(prove_circuit, blank, job.reading, job.choice, extras)
    return run_check(check, blank, Limits.of(timeout, memory), progress, extras)


@dataclass(frozen=True)
class _Job:
    reading: Reading
    choice: EngineChoice
    extras: Extras

    def run(self, result: ProveResult, channel: Channel[ProveResult]) -> ProveResult:
        notes: list[str] = []
        channel.progress(f"reading {result.file}")
        (model,) = self.reading.load([result.file], notes)
        inputs, always = _conditions(result, model, notes)
        domain, count = start_domain(model)
        names = model.input_names[:: len(model.inputs) // count] if count else []
        assumption = assumption_of(inputs, domain, names, result.property or "--assume", notes)
        result = blank = as_read(replace(result, notes=tuple(notes)), [model])
        channel.publish(result)

        def established(statement: str) -> None:
            nonlocal result
            channel.publish(result := replace(blank, established=statement))
            channel.progress(statement)

        check = PropertyCheck(model, assumption, always, self.choice, established)
        outcome = check.run()
        if isinstance(outcome, Holds):
            return _proved(
                replace(blank, verdict=Verdict.PROVED, method=outcome.method), check, channel
            )
        if not isinstance(outcome, Violation):
            return gave_up(result, outcome)
        result = replace(blank, verdict=Verdict.REFUTED, method=outcome.method)
        example = violations.counterexample(model, always, outcome.input, outcome.round)
        channel.publish(replace(result, counterexample=example))
        if (simpler := check.simplified(outcome)) != outcome:
            example = violations.counterexample(model, always, simpler.input, simpler.round)
        causes = violations.causes(model, always, simpler.input, simpler.round)
        channel.publish(result := replace(result, counterexample=replace(example, causes=causes)))
        runs = [violations.shown_run(model, always, simpler.input, simpler.round)]
        show_runs(lambda: runs, self.extras, channel)
        return result


def _conditions(asked: ProveResult, model: Model, notes: list[str]) -> tuple[Condition, Condition]:
    """That on the inputs, by their positions, and that on the state."""
    inputs = Condition()
    if asked.assume is not None:
        places = {name: at for at, name in enumerate(model.input_names)}
        inputs = read_condition("--assume", asked.assume, model, places)
    if asked.property is None:
        places = {name: at for at, name in enumerate(model.names)}
        return inputs, read_condition("--always", asked.always or "", model, places)
    if not isinstance(model, Network):
        raise InputError(
            "a VNN-LIB file is about a network; a program takes --always", model.source
        )
    source = read_source(asked.property)
    box, always = read_vnnlib(source, model)
    notes += source.notes
    return all_of([inputs, box]), always


def _proved(
    result: ProveResult, check: PropertyCheck, channel: Channel[ProveResult]
) -> ProveResult:
    doubtful = replace(result, notes=(*result.notes, "no input that was tried gives any output"))
    if not check.has_printed:
        channel.publish(doubtful)
    prints = check.ever_prints()
    note = "no input gives any output, so the claim is vacuous"
    return (
        doubtful if prints is None else replace(result, notes=result.notes + (note,) * (not prints))
    )

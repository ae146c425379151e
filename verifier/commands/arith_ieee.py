"""`verify arith` in an IEEE format: a user's unit, or the reference circuits."""

from dataclasses import dataclass, replace
from typing import Self

from bnlogic.models.conditions import Condition
from bnlogic.models.neuron import Arithmetic
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.rounding import Rounding
from bnlogic.products.unit import Unit
from verifier.checks.arithmetic.unit import UnitCheck, WrongResult, value_of_bits
from verifier.commands.aiger import waveform
from verifier.commands.extras import EXPORT, VCD
from verifier.commands.question import Question, without_certificate
from verifier.errors import GaveUp
from verifier.evidence.operands import unit_counterexample
from verifier.formats.aiger import read_aiger
from verifier.formats.arguments.ports import Wiring, port_names, unit_of
from verifier.formats.files import read_bytes
from verifier.results import ArithResult, Verdict
from verifier.runtime.session import Session


@dataclass(frozen=True, kw_only=True)
class IeeeQuestion(Question[ArithResult]):
    operation: str
    system: IeeeSystem
    rounding: Rounding
    # The unit's file, or None for the reference circuit.
    file: str | None
    wiring: Wiring
    # The assumption as it was typed, and as it was read.
    assume: str | None
    assumption: Condition | None

    def draft(self) -> ArithResult:
        return ArithResult(
            verdict=Verdict.UNKNOWN,
            operation=self.operation,
            system=self.system.name,
            rounding=self.rounding.value,
            file=self.file,
            reference=self.file is None,
            assume=self.assume,
        )

    def decide(self, session: Session[Self, ArithResult]) -> None:
        if self.file is None:
            from verifier.checks.arithmetic.ieee_reference import prove_ieee_reference

            without_certificate(session, "the proof of the reference circuit cannot be stored")
            method = prove_ieee_reference(
                self.operation, self.system, self.rounding, self.choice, session.progress
            )
            session.publish(replace(session.result, verdict=Verdict.PROVED, method=method))
            return
        session.attach(EXPORT, GaveUp("there is none for an AIGER file"))
        with session.reading([self.file]) as notes:
            circuit = read_aiger(self.file, data := read_bytes(self.file), notes)
            unit = unit_of(circuit, self.system, self.wiring)
            notes += ["the circuit's bad signals play no part here"] * bool(circuit.bad_names)
        session.publish(replace(session.result, time=unit.latency, ports=_ports(unit)))
        arithmetic, multiplies = Arithmetic(self.system, self.rounding), self.operation == "mul"
        check = UnitCheck(unit, multiplies, arithmetic, self.assumption, self.choice)
        outcome = check.run(session.establish)
        if isinstance(outcome, str):
            session.publish(replace(session.result, verdict=Verdict.PROVED, method=outcome))
            if self.extras.certificate is not None:
                from verifier.commands.certifying import certify_unit

                certify_unit(session, data, unit, check)
            return
        values = [value_of_bits(self.system, x) for x in (*outcome.operands, outcome.got)]
        example = unit_counterexample(
            unit, self.system, multiplies, outcome.stimulus, values, outcome.expected
        )
        wave = {} if self.extras.vcd is None else {VCD: waveform(circuit, outcome.stimulus)}
        notes = [*session.result.notes, *_hints(unit, outcome)]
        refuted = replace(session.result, verdict=Verdict.REFUTED, method=outcome.method)
        session.publish(replace(refuted, counterexample=example, notes=tuple(notes)), wave)


def _ports(unit: Unit) -> dict[str, str]:
    inputs, outputs = unit.circuit.input_names, unit.circuit.output_names

    def text(names: list[str]) -> str:
        return names[0] if len(names) == 1 else f"{names[0]}..{names[-1]}"

    ports = {x: text(port_names(inputs, bits)) for x, bits in zip("ab", unit.operands, strict=True)}
    return ports | {"z": text(port_names(outputs, unit.result))}


def _hints(unit: Unit, outcome: WrongResult) -> list[str]:
    """Reasons for a wrong result that may lie in the arguments, and not in the unit."""
    operands, hints = {*unit.operands[0], *unit.operands[1]}, []
    if loose := [at for at in outcome.other_inputs if at not in operands]:
        names = ", ".join(port_names(unit.circuit.input_names, loose))
        hints.append(f"the result also depends on {names}; without --tie, any value is tried")
    elif outcome.other_inputs or outcome.reads_start:
        what = "the operands of other cycles" if outcome.other_inputs else "what the latches held"
        hints.append(f"the result also depends on {what}; is the latency {unit.latency}?")
    return hints

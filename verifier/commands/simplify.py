"""`verify simplify`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

from bnlogic.models import formula
from bnlogic.models.conditions import bounded
from bnlogic.models.network import Network
from bnlogic.models.program import BooleanModel, Program
from bnlogic.translate.boolean_forms import as_program
from verifier.checks.boxes import NotUnrollable
from verifier.checks.logits import check_claim
from verifier.checks.reasons.decisions import defined, is_greatest
from verifier.checks.rules import programs
from verifier.checks.rules.networks import OutputFunctions, Predicate, node_by_node
from verifier.checks.rules.shortest import Functions
from verifier.commands.equiv import PairClaim, compare
from verifier.commands.extras import OUTPUT, Extras, PathSpec
from verifier.commands.options import engine_choice
from verifier.commands.question import Question, as_read, load_models
from verifier.commands.writing import read_back
from verifier.engines.solvers.bdd import memory_errors
from verifier.errors import InputError, ToolFault
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.models import extension, model_text, rule_text
from verifier.results import SimplifyResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress

# A larger program is in the file only, and not in the result.
_MOST_SYMBOLS_SHOWN = 2000
_MOST_NODES_COUNTED = 100_000


def simplify(
    file: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    bipolar: bool = False,
    claim: str | None = None,
    argmax: bool = False,
    logits: bool = False,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    report: PathSpec = None,
) -> SimplifyResult:
    """Write the shortest program that can be found for a network on bits, or for a program, once it
    is proved to print the same.

    A network's inputs are 0 and 1, or with `bipolar` −1 and 1. Its outputs must be bits, unless the
    program is to print whether the formula `claim` holds, or with `argmax` which output is
    greatest.
    """
    if claim is not None and argmax:
        raise InputError("give --claim or --argmax, not both")
    if extension(os.fspath(output)) != ".bnl":
        raise InputError("the output is a program, so its extension is .bnl", os.fspath(output))
    return SimplifyQuestion(
        file=os.fspath(file),
        bipolar=bipolar,
        claim=claim,
        argmax=argmax,
        logits=logits,
        reading=Reading.of(fix, system, sum, approximate),
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
        extras=Extras.of([file], output=output, report=report),
    ).ask(progress)


@dataclass(frozen=True, kw_only=True)
class SimplifyQuestion(Question[SimplifyResult]):
    file: str
    bipolar: bool
    claim: str | None
    argmax: bool
    logits: bool

    def draft(self) -> SimplifyResult:
        return SimplifyResult(
            verdict=Verdict.UNKNOWN,
            left=self.file,
            right=self.extras.output or "",
            bipolar=self.bipolar,
            claim=self.claim,
            argmax=self.argmax,
        )

    def decide(self, session: Session[Self, SimplifyResult]) -> None:
        (model,) = load_models(session, self.file)
        with memory_errors():
            if isinstance(model, Network):
                self._network(session, model)
                return
            if self.bipolar or self.argmax or self.claim is not None:
                raise InputError("--bipolar, --claim and --argmax are for networks", self.file)
            assert isinstance(model, BooleanModel)
            session.publish(replace(session.result, size_before=model.size))
            self._program(session, model)

    def conclude(
        self, result: SimplifyResult, attached: Mapping[str, Any]
    ) -> tuple[SimplifyResult, dict[str, str | bytes]]:
        if result.verdict is Verdict.REFUTED:
            raise ToolFault(f"the rule is wrong, and was not written: {result.counterexample}")
        if result.verdict is not Verdict.PROVED:
            return super().conclude(replace(result, rules=(), shares={}), attached)
        return super().conclude(replace(result, written=True), attached)

    def _program(self, session: Session[Self, SimplifyResult], program: BooleanModel) -> None:
        shorter = programs.shortened(as_program(program).program, session.progress)
        written, text = self._offered(session, shorter, _direct_shares(shorter))
        compare(session, program, written, PairClaim(), (None, text))

    def _network(self, session: Session[Self, SimplifyResult], network: Network) -> None:
        low, is_plain = -1 if self.bipolar else 0, self.claim is None and not self.argmax
        try:
            outputs = OutputFunctions(network, self._predicates(network), low, session.progress)
            signs = is_plain and outputs.low_output() == -1
            program = outputs.program()
        except NotUnrollable:
            self._recurrent(session, network, is_plain)
            return
        session.publish(replace(session.result, kind="in-binary", signs=signs))
        shares = dict(zip(program.printed_names, outputs.shares(), strict=True))
        written, _ = self._offered(session, program, shares)
        session.progress("proving")
        outputs.prove(written)
        method = ", then ".join(dict.fromkeys([*sorted(outputs.methods, reverse=True), "BDDs"]))
        session.publish(replace(session.result, verdict=Verdict.PROVED, method=method))

    def _recurrent(
        self, session: Session[Self, SimplifyResult], network: Network, is_plain: bool
    ) -> None:
        program = (
            node_by_node(network, -1 if self.bipolar else 0, session.progress) if is_plain else None
        )
        if program is None:
            raise InputError(
                "this network has a cycle, a `when` or many outputs, so each of its nodes must be "
                "a bit, and it takes neither --claim nor --argmax; `translate` has no such limit",
                self.file,
            )
        self._program(session, program)
        result = replace(as_read(session.result, [network]), kind="in-binary", signs=self.bipolar)
        if result.verdict is Verdict.PROVED:
            result = replace(result, method=f"BDDs for each node, then {result.method}")
        session.publish(result)

    def _predicates(self, network: Network) -> list[Predicate]:
        if self.claim is not None:
            places = {name: at for at, name in enumerate(network.names)}
            claim = read_condition("--claim", self.claim, network, places)
            if not self.logits:
                check_claim(network, claim)
            return [Predicate("claim", defined(network, claim))]
        if self.argmax and len(network.printed) < 2:
            raise InputError("--argmax needs two outputs or more; for one, give --claim", self.file)
        return [
            Predicate(
                network.names[node],
                is_greatest(network, at) if self.argmax else bounded(node, "==", 1),
            )
            for at, node in enumerate(network.printed)
        ]

    def _offered(
        self,
        session: Session[Self, SimplifyResult],
        program: Program,
        shares: Mapping[str, Fraction],
    ) -> tuple[Program, str]:
        """Attach the program's text, to be written if a proof follows, and read it back
        for that.
        """
        text = model_text(program, self._comment(session.result))
        written = read_back(session.result.right, text)
        assert isinstance(written, Program)
        shown = range(len(written.rules) if written.size <= _MOST_SYMBOLS_SHOWN else 0)
        rules = [rule_text(written, x) for x in shown if not written.keeps_value(x)]
        result = replace(
            session.result,
            size=written.size,
            rules=tuple(rules),
            shares=dict(shares),
        )
        session.publish(result, {OUTPUT: text})
        return written, text

    def _comment(self, result: SimplifyResult) -> str:
        lines = [f"Simplified from {os.path.basename(self.file)}."]
        lines += ["An input is true for 1, and false for -1."] * self.bipolar
        lines += ["An output is true for 1, and false for -1."] * result.signs
        lines += ["An output is true if it is the network's greatest."] * self.argmax
        if self.claim is not None:
            lines.append(f"The output is true if {' & '.join(self.claim.splitlines())}")
        return "\n".join(lines)


def _direct_shares(program: Program) -> dict[str, Fraction]:
    """For each printed predicate whose rule reads only inputs that keep their values, the share of
    the inputs on which that rule is true.
    """
    held = (
        {x for x in program.inputs if program.keeps_value(x)} if not program.input_form else set()
    )
    shares = {}
    for x in program.printed:
        if x in program.initial and held and formula.atoms(program.rules[x]) <= held:
            rule, atoms = programs.with_atoms_in_order(program.rules[x])
            functions = Functions(len(atoms), small=True)
            if (node := programs.function_of(rule, functions, _MOST_NODES_COUNTED)) is not None:
                count = functions.manager.count(node, len(atoms))
                shares[program.names[x]] = Fraction(count, 1 << len(atoms))
    return shares

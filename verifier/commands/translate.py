"""`verify translate`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import PurePath
from typing import Any, Self

from bnlogic.models.activation import BUILT_IN
from bnlogic.models.attention import Every, Schedule
from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.pairing import pair
from bnlogic.models.program import BooleanModel, Program
from bnlogic.models.round_plans import plan_of
from bnlogic.models.sc import ScProgram
from bnlogic.numbers.ieee import AnySystem, IeeeSystem
from bnlogic.numbers.system import System
from bnlogic.translate.boolean_forms import as_program, as_sc
from bnlogic.translate.network_to_blocks import network_to_blocks
from bnlogic.translate.network_to_program import network_to_program
from bnlogic.translate.program_to_network import ClockedNetwork, program_to_network
from verifier.commands.equiv import PairClaim, compare
from verifier.commands.extras import OUTPUT, Extras, PathSpec
from verifier.commands.options import engine_choice
from verifier.commands.question import (
    Question,
    as_read,
)
from verifier.commands.writing import check_size, read_back
from verifier.engines.solvers.choice import EngineChoice
from verifier.errors import InputError, ToolFault
from verifier.formats.arguments.fixing import FixSpec, fixed_models
from verifier.formats.arguments.reading import Reading
from verifier.formats.blocks.writer import write_blocks
from verifier.formats.bnet import write_bnet
from verifier.formats.files import HeldFile
from verifier.formats.models import extension, is_aiger, model_text
from verifier.formats.scanner import MAX_ROUND
from verifier.results import TranslateResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress

ACTIVATIONS = ("relu", "heaviside")
DEFAULT_SYSTEM = System(4, 2, 2)

_TARGETS = (".bnl", ".sc", ".nn", ".bnet", ".aig", ".aag")
_FROM_A_NETWORK = "Translated from a network; one of its rounds takes {} here."
_NO_ACTIVATION = "--activation applies when the output is a network (.nn)"
_ONLY_WITH_BLOCKS = "--blocks applies when a network is translated into a program (.bnl)"
_ONLY_FOR_NETWORKS = "--system and --activation apply when the output is a network (.nn)"


def translate(
    source: str | os.PathLike[str],
    output: PathSpec = None,
    *,
    to: str | None = None,
    system: str | tuple[int, int, int] | None = None,
    activation: str | None = None,
    blocks: bool = False,
    prove: bool = True,
    fix: FixSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
    certificate: PathSpec = None,
    export: PathSpec = None,
    report: PathSpec = None,
) -> TranslateResult:
    """Translate a file into the format that `output`'s extension names, or with `to="bnl"`
    and the like into no file. Either way the result's `model` is the translation.

    The text is read back and proved equivalent to the source, and only then written. A program's
    network is in `system`, by default (4,2,2), with the `activation` "relu" or "heaviside". Given
    an `activation`, a network is rebuilt in the same way, on the one-hot bits of its numbers.
    An ONNX file, or a network in an IEEE format, is first rounded into `system`. With `blocks`,
    a network's program has one definition for each operation, and one line for each use.
    """
    source = os.fspath(source)
    target = _target(source, output, to)
    if activation is not None and activation not in ACTIVATIONS:
        raise InputError(f"--activation is one of {', '.join(ACTIVATIONS)}")
    if blocks and extension(target) != ".bnl":
        raise InputError(_ONLY_WITH_BLOCKS)
    reading = Reading.of(fix, system, sum, approximate)
    extras = Extras.of(
        [source], output=output, certificate=certificate, export=export, report=report
    )
    return TranslateQuestion(
        source=source,
        output=target,
        activation=activation,
        has_blocks=blocks,
        proves=prove,
        reading=reading,
        choice=engine_choice(engine) if prove else EngineChoice.AUTO,
        limits=Limits.of(timeout, memory),
        extras=extras,
    ).ask(progress)


def _target(source: str, output: PathSpec, to: str | None) -> str:
    """The name of the translation, whose extension tells its format."""
    suffix = None if to is None else f".{to.lower().removeprefix('.')}"
    if output is None:
        if suffix not in _TARGETS:
            raise InputError(f"give an output file, or `to`: {', '.join(x[1:] for x in _TARGETS)}")
        return f"<{PurePath(source).stem.strip('<>')} translated>{suffix}"
    target = os.fspath(output)
    if extension(target) not in _TARGETS:
        kinds = f"{', '.join(_TARGETS[:-1])} or {_TARGETS[-1]}"
        raise InputError(f"the output's kind is told by its extension: {kinds}", target)
    if suffix not in (None, extension(target)):
        raise InputError("`to` and the output's extension name different formats", target)
    return target


@dataclass(frozen=True, kw_only=True)
class TranslateQuestion(Question[TranslateResult]):
    source: str
    output: str
    activation: str | None
    has_blocks: bool
    proves: bool

    def draft(self) -> TranslateResult:
        return TranslateResult(verdict=Verdict.UNKNOWN, left=self.source, right=self.output)

    def decide(self, session: Session[Self, TranslateResult]) -> None:
        with session.reading([self.source]) as notes:
            original = _original(self.source, self.reading, notes)
        session.publish(as_read(session.result, [original]))
        session.progress("translating")
        if is_aiger(self.output):
            from verifier.commands.aiger import write_circuit

            if isinstance(original, BooleanModel) and (self.reading.system or self.activation):
                raise InputError(_ONLY_FOR_NETWORKS)
            write_circuit(session, original, self.output, self.proves)
            return
        if self.has_blocks:
            self._with_blocks(session, original)
            return
        text = self._attach_translation(session, original)
        if self.proves:
            session.progress("reading the translation back")
            compare(session, original, read_back(self.output, text), PairClaim(), (None, text))

    def _with_blocks(self, session: Session[Self, TranslateResult], original: Model) -> None:
        if not isinstance(original, Network):
            raise InputError(_ONLY_WITH_BLOCKS, self.source)
        text = _blocks_text(original, self.reading.system, self.activation)
        session.progress("reading the translation back")
        translated = read_back(self.output, text, keeps_blocks=True)
        self._attach(session, original, translated, text, session.result.notes)
        if self.proves:
            compare(session, original, translated, PairClaim(), (None, text))

    def _attach_translation(self, session: Session[Self, TranslateResult], original: Model) -> str:
        translated, comment = _translated(
            original, self.output, self.reading.system, self.activation
        )
        if isinstance(translated, Program) and extension(self.output) == ".sc":
            translated = as_sc(translated)
        _check_rounds(translated.attention.schedule, self.source)
        notes = list(session.result.notes)
        session.progress("writing out the translation")
        if isinstance(translated, Program) and extension(self.output) == ".bnet":
            text = write_bnet(translated, notes)
        else:
            text = model_text(translated, comment)
        self._attach(session, original, translated, text, notes)
        return text

    def _attach(
        self,
        session: Session[Self, TranslateResult],
        original: Model,
        translated: Model,
        text: str,
        notes: Sequence[str],
    ) -> None:
        result = replace(
            as_read(session.result, [original, translated]),
            notes=tuple(notes),
            size=translated.size if isinstance(translated, BooleanModel) else None,
            nodes=len(translated.nodes) if isinstance(translated, Network) else None,
        )
        if not self.proves:
            kind = pair(original, translated).kind.value
            result = replace(result, verdict=None, kind=kind, method="not proved")
        session.publish(result, {OUTPUT: text})

    def conclude(
        self, result: TranslateResult, attached: Mapping[str, Any]
    ) -> tuple[TranslateResult, dict[str, str | bytes]]:
        if result.verdict is Verdict.REFUTED:
            raise ToolFault(
                f"the translation is wrong, and was not written: {result.counterexample}"
            )
        if result.verdict is not Verdict.UNKNOWN:
            content = attached[OUTPUT]
            held = HeldFile(self.output, content.encode() if isinstance(content, str) else content)
            result = replace(result, written=self.extras.output is not None, _held=held)
        return super().conclude(result, attached)


def _original(path: str, reading: Reading, notes: list[str]) -> Model:
    """Load the model to translate. `--system` rounds it if it or the target is in an IEEE format,
    and otherwise only names the target's numbers.
    """
    model = reading.read(path, notes)
    if not isinstance(model, Network) or not model.arithmetic.is_ieee:
        if isinstance(model, Network) and isinstance(reading.system, IeeeSystem):
            return fixed_models([reading.rerounded(model, notes)], reading.fix, notes)[0]
        reading = replace(reading, system=None)
    return reading.applied([model], notes)[0]


def _translated(
    model: Model, output: str, system: AnySystem | None, activation: str | None
) -> tuple[Model, str]:
    """The model to write, and the comment at its top."""
    to_network = extension(output) == ".nn"
    if isinstance(model, Network) and (activation or not to_network):
        _require_form(model)
    if isinstance(model, Network) and (
        activation if to_network else system in (None, model.system)
    ):
        if activation and not to_network:
            raise InputError(_NO_ACTIVATION)
        check_size((plan_of(model, node) for node in range(len(model.nodes))), model.system)
        translated, period = network_to_program(model)
        translated = replace(translated, source=model.source)
        if not to_network:
            return translated, _FROM_A_NETWORK.format(period)
        result = _as_network(translated, system, activation)
        period *= result.period
        return result.network, f"A network on one-hot bits; a round of the original takes {period}."
    if isinstance(model, BooleanModel) and to_network:
        retimed = as_program(model)
        result = _as_network(retimed.program, system, activation)
        return result.network, _rounds_comment(
            model, retimed.period * result.period, retimed.offset * result.period
        )
    if isinstance(model, Network):
        _require_own_system(model, system)
    if isinstance(model, BooleanModel) and (system or activation):
        raise InputError(_ONLY_FOR_NETWORKS)
    stays_sc = isinstance(model, ScProgram) and extension(output) == ".sc"
    if isinstance(model, BooleanModel) and not stays_sc:
        program, period, offset = as_program(model)
        return program, "" if (period, offset) == (1, 0) else _rounds_comment(model, period, offset)
    approximated = " and ".join(model.approximated) if isinstance(model, Network) else ""
    return model, approximated and f"This has an approximation of {approximated}."


def _blocks_text(network: Network, system: AnySystem | None, activation: str | None) -> str:
    _require_form(network)
    _require_own_system(network, system)
    if activation:
        raise InputError(_NO_ACTIVATION)
    plans = (plan_of(network, node) for node in range(len(network.nodes)))
    check_size(plans, network.system, has_blocks=True)
    translation = network_to_blocks(network)
    _check_rounds(translation.attention.schedule, network.source)
    return write_blocks(network, translation, _FROM_A_NETWORK.format(translation.period))


def _require_form(network: Network) -> None:
    if network.arithmetic.is_ieee:
        raise InputError(
            f"{network.numbers} has no one-hot form, so this needs --system P,Q,B: the digits of "
            "the fraction, those of the exponent, and the base. Nearest to float32 is 24,7,2, to "
            "float16 11,4,2, and to float64 53,10,2",
            network.source,
        )


def _require_own_system(network: Network, system: AnySystem | None) -> None:
    if system not in (None, network.numbers):
        raise InputError(
            f"the network is in {network.system}; --system is that of a network that is built, "
            "from a program or with --activation",
            network.source,
        )


def _check_rounds(schedule: Schedule, source: str) -> None:
    if max(astuple(schedule) if isinstance(schedule, Every) else schedule.rounds) > MAX_ROUND:
        raise InputError("the translation's attention would pass the limit of 10^100", source)


def _rounds_comment(model: BooleanModel, period: int, offset: int) -> str:
    kind = "program" if isinstance(model, Program | ScProgram) else "circuit"
    first = f" Its round 0 is shown in round {offset}." if offset else ""
    return f"Translated from a {kind}; one of its rounds takes {period} here.{first}"


def _as_network(
    program: Program, system: AnySystem | None, activation: str | None
) -> ClockedNetwork:
    function = BUILT_IN[activation or ACTIVATIONS[0]]
    return program_to_network(program, system or DEFAULT_SYSTEM, function)

"""`verify translate`."""

import os
from dataclasses import astuple, dataclass, replace
from functools import partial

from bnlogic.models.activation import BUILT_IN
from bnlogic.models.attention import Every
from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.pairing import pair
from bnlogic.models.program import Program
from bnlogic.models.unfolding import plan_of
from bnlogic.numbers.system import System
from bnlogic.translate.network_to_program import network_to_program
from bnlogic.translate.program_to_network import Translation, program_to_network
from verifier.checks.equivalence import check_equivalence
from verifier.checks.supervision import Channel, Progress
from verifier.commands.equiv import stage_of
from verifier.commands.options import engine_choice, run_check, system_of
from verifier.commands.writing import Draft, check_size, read_back, write_draft
from verifier.engines.portfolio import EngineChoice
from verifier.errors import InputError, ToolFault
from verifier.formats.bnet import write_bnet
from verifier.formats.files import check_writable
from verifier.formats.fixing import FixSpec, load_fixed
from verifier.formats.models import extension, model_text
from verifier.formats.scanner import MAX_ROUND
from verifier.results import EquivResult, TranslateResult, Verdict

ACTIVATIONS = ("relu", "heaviside")
DEFAULT_SYSTEM = System(4, 2, 2)


@dataclass(frozen=True, kw_only=True)
class _Draft(Draft, TranslateResult):
    pass


def translate(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    system: str | tuple[int, int, int] | None = None,
    activation: str | None = None,
    prove: bool = True,
    fix: FixSpec | None = None,
    engine: str = "auto",
    timeout: float | None = None,
    progress: Progress | None = None,
) -> TranslateResult:
    """Translate a file into the format that `output`'s extension names.

    The text is read back and proved equivalent to the source, and only then written. A program's
    network is in `system`, by default (4,2,2), with the `activation` "relu" or "heaviside". Given
    an `activation`, a network is rebuilt in the same way, on the one-hot bits of its numbers.
    """
    source, output = os.fspath(source), os.fspath(output)
    if extension(output) not in (".bnl", ".nn", ".bnet"):
        raise InputError("the output's kind is told by its extension: .bnl, .nn or .bnet", output)
    if activation is not None and activation not in ACTIVATIONS:
        raise InputError(f"--activation is one of {', '.join(ACTIVATIONS)}")
    target = None if system is None else system_of(system)
    check_writable(output, source)
    blank = _Draft(verdict=Verdict.UNKNOWN, left=source, right=output)
    check = partial(
        _check, blank, fix, target, activation, engine_choice(engine) if prove else None
    )
    return write_draft(run_check(check, blank, timeout, progress), output, TranslateResult)


def _check(
    blank: _Draft,
    fix: FixSpec | None,
    system: System | None,
    activation: str | None,
    choice: EngineChoice | None,
    channel: Channel[_Draft],
) -> _Draft:
    notes: list[str] = []
    channel.progress(f"reading {blank.left}")
    (original,) = load_fixed([blank.left], fix, notes)
    channel.progress("translating")
    translated, comment = _translated(original, blank.right, system, activation)
    schedule = translated.attention.schedule
    if max(astuple(schedule) if isinstance(schedule, Every) else schedule.rounds) > MAX_ROUND:
        raise InputError("the translation's attention would pass the limit of 10^100", blank.left)
    channel.progress("writing out the translation")
    if isinstance(translated, Program) and extension(blank.right) == ".bnet":
        text = write_bnet(translated, notes)
    else:
        text = model_text(translated, comment)
    draft = replace(
        blank,
        notes=tuple(notes),
        size=translated.size if isinstance(translated, Program) else None,
        nodes=len(translated.nodes) if isinstance(translated, Network) else None,
    )
    if choice is None:
        kind = pair(original, translated).kind.value
        return replace(draft, verdict=None, kind=kind, method="not proved", text=text)
    del translated

    def finished(result: EquivResult) -> _Draft:
        assert isinstance(result, _Draft)
        if result.verdict is Verdict.REFUTED:
            raise ToolFault(
                f"the translation is wrong, and was not written: {result.counterexample}"
            )
        return replace(result, text=text) if result.verdict is Verdict.PROVED else result

    def publish(result: EquivResult) -> None:
        channel.publish(finished(result))
        channel.progress(stage_of(result))

    channel.progress("reading the translation back")
    as_read = read_back(blank.right, text)
    return finished(check_equivalence(original, as_read, draft, choice, publish, channel.progress))


def _translated(
    model: Model, output: str, system: System | None, activation: str | None
) -> tuple[Model, str]:
    """The model to write, and the comment at its top."""
    to_network = extension(output) == ".nn"
    if isinstance(model, Network) and (
        activation if to_network else system in (None, model.system)
    ):
        if activation and not to_network:
            raise InputError("--activation applies when the output is a network (.nn)")
        check_size((plan_of(model, node) for node in range(len(model.nodes))), model.system)
        translated, period = network_to_program(model)
        translated = replace(translated, source=model.source)
        if not to_network:
            return translated, f"Translated from a network; one of its rounds takes {period} here."
        result = _as_network(translated, system, activation)
        period *= result.period
        return result.network, f"A network on one-hot bits; a round of the original takes {period}."
    if isinstance(model, Program) and to_network:
        result = _as_network(model, system, activation)
        comment = f"Translated from a program; one of its rounds takes {result.period} here."
        return result.network, comment
    if isinstance(model, Network) and system not in (None, model.system):
        raise InputError(
            f"the network is in {model.system}; --system is that of a network that is built, "
            "from a program or with --activation",
            model.source,
        )
    if isinstance(model, Program) and (system or activation):
        raise InputError("--system and --activation apply when the output is a network (.nn)")
    return model, ""


def _as_network(program: Program, system: System | None, activation: str | None) -> Translation:
    function = BUILT_IN[activation or ACTIVATIONS[0]]
    return program_to_network(program, system or DEFAULT_SYSTEM, function)

"""`verify run`."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bnlogic.aig.sequential import Stimulus
from bnlogic.hierarchy.program import Hierarchy
from bnlogic.hierarchy.runs import run_of
from verifier.commands.extras import Extras
from verifier.errors import InputError
from verifier.evidence.display import ShownRun, output_names, output_values
from verifier.evidence.explanation import DEFAULT_ROUNDS
from verifier.evidence.tracing import check_room, trace_of
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.inputs import InputSpec, read_input
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.files import write_all
from verifier.formats.models import is_aiger, is_onnx
from verifier.results import Output, RunResult
from verifier.runtime.effort import Budget
from verifier.runtime.hosting import isolated
from verifier.runtime.supervision import Channel

# So small a program with blocks runs no slower as its flat copy, and a trace then has all of it.
_MAX_SYMBOLS_FLATTENED = Budget("run.symbols_flattened", 10**5)


def run(
    file: str | os.PathLike[str],
    input: InputSpec = "",
    *,
    rounds: int | None = None,
    outputs: int | None = None,
    trace: bool = False,
    show: str | Sequence[str] | None = None,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    vcd: str | os.PathLike[str] | None = None,
    as_program: bool = False,
) -> RunResult:
    """Run one input for rounds 0 to `rounds` (by default 20), or until there are `outputs` outputs
    or it is certain that no more come.

    `input` is text as on the command line, a sequence of values, or a mapping from names to them.
    `show` traces only those variables or numbers; a name may have the wildcards * and ?.
    `as_program` runs an AIGER file as a self-feeding circuit, as do `fix`, `show` and named inputs.
    """
    if rounds is not None and outputs is not None:
        raise InputError("give --rounds or --outputs, not both")
    if (rounds or 0) < 0 or (outputs or 0) < 0:
        raise InputError("--rounds and --outputs cannot be negative")
    extras = Extras.of([file], vcd=vcd)
    reading = Reading.of(fix, system, sum, approximate)
    is_named = "=" in input if isinstance(input, str) else isinstance(input, Mapping)
    request = _RunRequest(
        os.fspath(file),
        reading,
        input,
        rounds,
        outputs,
        trace or show is not None,
        show,
        extras.vcd,
        as_program or is_named or bool(fix) or show is not None,
    )
    result, contents = isolated(request.carry_out, extras.inputs)
    write_all(contents)
    return result


@dataclass(frozen=True)
class _RunRequest:
    path: str
    reading: Reading
    input: InputSpec
    rounds: int | None
    outputs: int | None
    trace: bool
    show: str | Sequence[str] | None
    vcd: str | None
    as_program: bool

    def carry_out(self, channel: Channel[Any]) -> tuple[RunResult, dict[str, str]]:
        """The result, and the content of each file to write."""
        is_circuit = is_aiger(self.path) and not self.as_program
        return self._circuit(channel) if is_circuit else self._model(channel)

    def _model(self, channel: Channel[Any]) -> tuple[RunResult, dict[str, str]]:
        with channel.reading([self.path]) as notes:
            (model,) = self.reading.load([self.path], notes, keeps_blocks=True)
        if isinstance(model, Hierarchy) and model.size <= _MAX_SYMBOLS_FLATTENED.value:
            model = model.flattened()
        inputs = read_input(model, self.input, notes)
        usual = DEFAULT_ROUNDS
        if is_onnx(model.source):
            usual = max(usual, model.attention.schedule.next_from(0) or 0)
        has_no_end = self.rounds is None and self.outputs is None
        last = usual if has_no_end else self.rounds
        most = self.outputs if last is None else model.attention.schedule.count_before(last + 1)
        check_room((most or 0) * len(model.printed))

        simulation = run_of(model, inputs)
        found: list[Output] = []
        while len(found) < (most or 0):
            output = simulation.next_output(last_round=math.inf if last is None else last)
            if output is None:
                break
            found.append(Output(output.round, output_values(model, output.values)))
        if not found and has_no_end and not simulation.silent:
            notes.append(f"the run stops at round {usual}; --outputs 1 goes on to the first output")
        last = simulation.round if last is None else last
        traced = trace_of(model, inputs, last, self.show, notes) if self.trace else None
        result = RunResult(
            printed=output_names(model),
            outputs=tuple(found),
            silent=simulation.silent,
            trace=traced.states if traced else None,
            notes=tuple(notes),
            _rounding=traced.rounding if traced else {},
            _shown=traced.shown if traced else {},
        )
        if self.vcd is None:
            return result, {}
        from verifier.evidence.waveform import vcd_text

        return result, {self.vcd: vcd_text([ShownRun(model, inputs, last)])}

    def _circuit(self, channel: Channel[Any]) -> tuple[RunResult, dict[str, str]]:
        """Run an AIGER circuit. Rounds past those of the given input have all inputs 0."""
        from verifier.commands import aiger

        with channel.reading([self.path]) as notes:
            circuit = aiger.load_circuit(self.path, self.reading, notes)
        start, rows = aiger.read_stimulus(circuit, self.input)
        length = self.outputs if self.rounds is None else self.rounds + 1
        length = (len(rows) or DEFAULT_ROUNDS + 1) if length is None else length
        check_room(
            length * (1 + len(circuit.logic.outputs) + self.trace * circuit.logic.input_count)
        )
        idle = [[0] * len(circuit.input_names)] * (length - len(rows))
        stimulus = Stimulus(start, [*rows[:length], *idle])
        contents = {} if self.vcd is None else {self.vcd: aiger.waveform(circuit, stimulus)}
        return aiger.run_circuit(circuit, stimulus, self.trace, notes), contents

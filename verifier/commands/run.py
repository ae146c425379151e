"""`verify run`."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bnlogic.models.base import Model
from bnlogic.models.network import Network
from bnlogic.models.simulator import Run
from bnlogic.numbers.system import Number
from bnlogic.products.sequential import Stimulus
from verifier.commands.extras import Extras
from verifier.errors import InputError
from verifier.evidence.display import ShownRun, output_names, output_values
from verifier.evidence.explanation import DEFAULT_ROUNDS
from verifier.evidence.rounding import rounded_operations
from verifier.formats.arguments.fixing import FixSpec
from verifier.formats.arguments.inputs import InputSpec, read_input
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec
from verifier.formats.files import write_all
from verifier.formats.models import is_aiger, is_onnx
from verifier.formats.names import quoted
from verifier.results import Output, RunResult
from verifier.runtime.hosting import isolated
from verifier.runtime.supervision import Channel

MAX_VALUES = 10**8


def run(
    file: str | os.PathLike[str],
    input: InputSpec = "",
    *,
    rounds: int | None = None,
    outputs: int | None = None,
    trace: bool = False,
    fix: FixSpec | None = None,
    system: SystemSpec | None = None,
    sum: str | None = None,
    approximate: bool = False,
    vcd: str | os.PathLike[str] | None = None,
) -> RunResult:
    """Run one input for rounds 0 to `rounds` (by default 20), or until there are `outputs` outputs
    or it is certain that no more come.

    `input` is text as on the command line, a sequence of values, or a mapping from names to them.
    """
    if rounds is not None and outputs is not None:
        raise InputError("give --rounds or --outputs, not both")
    if (rounds or 0) < 0 or (outputs or 0) < 0:
        raise InputError("--rounds and --outputs cannot be negative")
    extras = Extras.of([file], vcd=vcd)
    reading = Reading.of(fix, system, sum, approximate)
    request = _RunRequest(os.fspath(file), reading, input, rounds, outputs, trace, extras.vcd)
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
    vcd: str | None

    def carry_out(self, channel: Channel[Any]) -> tuple[RunResult, dict[str, str]]:
        """The result, and the content of each file to write."""
        return self._circuit(channel) if is_aiger(self.path) else self._model(channel)

    def _model(self, channel: Channel[Any]) -> tuple[RunResult, dict[str, str]]:
        with channel.reading([self.path]) as notes:
            (model,) = self.reading.load([self.path], notes)
        inputs = read_input(model, self.input, notes)
        usual = DEFAULT_ROUNDS
        if is_onnx(model.source):
            usual = max(usual, model.attention.schedule.next_from(0) or 0)
        has_no_end = self.rounds is None and self.outputs is None
        last = usual if has_no_end else self.rounds
        most = self.outputs if last is None else model.attention.schedule.count_before(last + 1)
        _check_room((most or 0) * len(model.printed))

        simulation = Run(model, inputs)
        found: list[Output] = []
        while len(found) < (most or 0):
            output = simulation.next_output(last_round=math.inf if last is None else last)
            if output is None:
                break
            found.append(Output(output.round, output_values(model, output.values)))
        if not found and has_no_end and not simulation.silent:
            notes.append(f"the run stops at round {usual}; --outputs 1 goes on to the first output")
        last = simulation.round if last is None else last
        states = _states(model, inputs, last) if self.trace else []
        result = RunResult(
            printed=output_names(model),
            outputs=tuple(found),
            silent=simulation.silent,
            trace=tuple(dict(zip(model.names, each, strict=True)) for each in states) or None,
            notes=tuple(notes),
            _rounding=_rounding(model, states) if isinstance(model, Network) else {},
        )
        if self.vcd is None:
            return result, {}
        from verifier.evidence.waveform import vcd_text

        return result, {self.vcd: vcd_text([ShownRun(model, inputs, last)])}

    def _circuit(self, channel: Channel[Any]) -> tuple[RunResult, dict[str, str]]:
        """Rounds past those of the given input have all inputs 0."""
        from verifier.commands import aiger

        with channel.reading([self.path]) as notes:
            circuit = aiger.load_circuit(self.path, self.reading, notes)
        start, rows = aiger.read_stimulus(circuit, self.input)
        length = self.outputs if self.rounds is None else self.rounds + 1
        length = (len(rows) or DEFAULT_ROUNDS + 1) if length is None else length
        _check_room(
            length * (1 + len(circuit.logic.outputs) + self.trace * circuit.logic.input_count)
        )
        idle = [[0] * len(circuit.input_names)] * (length - len(rows))
        stimulus = Stimulus(start, [*rows[:length], *idle])
        contents = {} if self.vcd is None else {self.vcd: aiger.waveform(circuit, stimulus)}
        return aiger.run_circuit(circuit, stimulus, self.trace, notes), contents


def _check_room(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(f"the run would show more than the limit of {MAX_VALUES:,} values")


def _states(model: Model, inputs: Sequence[Number], last: int) -> list[list[Number]]:
    _check_room((last + 1) * len(model.names))
    simulation = Run(model, inputs)
    states = [simulation.state.copy()]
    for _ in range(last):
        simulation.step()
        states.append(simulation.state.copy())
    return states


def _rounding(network: Network, states: list[list[Number]]) -> dict[int, list[str]]:
    """A node's rounded operations are told when its operands change, not again in every round."""
    told: dict[int, list[str]] = {}
    for node, (_, sources) in enumerate(network.nodes):
        previous = None
        for round, state in enumerate(states[:-1], 1):
            operands = [state[source] for source in sources]
            if operands != previous:
                for sentence in rounded_operations(network, node, operands):
                    told.setdefault(round, []).append(f"{quoted(network.names[node])}: {sentence}")
            previous = operands
    return told

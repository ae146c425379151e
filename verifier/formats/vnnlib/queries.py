"""From a file's commands to conditions. A file states the unsafe set."""

from itertools import pairwise

from bnlogic.models import formula
from bnlogic.models.conditions import (
    Condition,
    all_of,
    of_symbols,
    polarities,
    variables_of,
    with_defined_sums,
)
from bnlogic.models.network import Network
from bnlogic.numbers.ieee import FORMATS
from verifier.errors import InputError
from verifier.formats.arguments.input_sets import with_nearest_members
from verifier.formats.files import Source
from verifier.formats.scanner import shown
from verifier.formats.vnnlib.declarations import Declarations
from verifier.formats.vnnlib.formulas import FormulaReader
from verifier.formats.vnnlib.script import Bracket, Script, Word

# These commands do not change what is asked.
_IGNORED = ("set-logic", "set-info", "set-option", "get-model", "get-value", "get-info", "echo")


def read_vnnlib(
    source: Source, network: Network, assumed: Condition | None = None
) -> tuple[Condition, Condition]:
    """The input set, on positions among the inputs, and what is safe there, on nodes.

    `assumed` is a further condition on the inputs, which the input set then includes.
    """
    query = _Query(source, network)
    script, offsets, count = query.script, query.formulas.offsets, len(network.inputs)

    def error(message: str, place: int | None) -> InputError:
        if place is None or place >= len(offsets):
            return InputError(message, source.name)
        return script.error(message, offsets[place])

    spans = list(pairwise(query.ends))
    asserted = [of_symbols(query.formulas.symbols[start:end]) for start, end in spans]
    on_outputs = [max(each.variables, default=-1) >= count for each in asserted]
    if not any(on_outputs):
        before = " before this command" if query.stop else ""
        at = query.stop.at if query.stop else offsets[-1] if offsets else 0
        raise script.error(f"no assertion{before} mentions an output, so nothing is unsafe", at)
    whole = all_of([*asserted, *filter(None, [assumed])])
    whole = with_nearest_members(whole, [network.numbers], network.input_names, error, source.notes)
    symbols = whole.symbols
    tied = [span for span, has_output in zip(spans, on_outputs, strict=True) if has_output]
    for place in (place for start, end in tied for place in range(start, end)):
        for at in [] if isinstance(atom := symbols[place], int) else variables_of(atom):
            if at < count and not network.keeps_value(network.inputs[at]):
                name = shown(network.input_names[at])
                raise error(f"{name} is tied to an output, so it must keep its value", place)
    unsafe = all_of(of_symbols(symbols[start:end]) for start, end in tied)
    safe = ~unsafe.moved((*network.inputs, *network.printed).__getitem__)
    return _projected(whole, count), with_defined_sums(safe) if network.arithmetic.is_ieee else safe


def _projected(condition: Condition, input_count: int) -> Condition:
    """The inputs on which the condition can hold, if each atom with an output takes the value that
    helps it to hold.
    """
    return of_symbols(
        symbol
        if isinstance(symbol, int) or max(variables_of(symbol), default=-1) < input_count
        else (formula.TRUE if positive else formula.FALSE)
        for symbol, positive in zip(condition.symbols, polarities(condition.code), strict=True)
    )


class _Query:
    """The commands of a file, up to the first that asks for an answer or ends the file."""

    def __init__(self, source: Source, network: Network) -> None:
        self.script = Script(source)
        self._declarations = Declarations(self.script, network)
        self.formulas = FormulaReader(self.script, self._declarations)
        # Each assertion's symbols lie between two of these.
        self.ends = [0]
        self.stop: Bracket | None = None
        for command in (commands := self.script.commands()):
            if command.head in ("check-sat", "exit"):
                self.stop = command
                break
            self._run(command)
        self._declarations.require_all()
        if self.stop and any(command.head == "assert" for command in commands):
            source.notes.append(
                f"{source.name}: the assertions after `({self.stop.head})` do not count"
            )
        for name in self._declarations.formats:
            if name != str(network.numbers):
                source.notes.append(
                    f"{source.name} declares {name}, but the network is in {network.numbers}"
                )
            elif not all(number in FORMATS[name] for number in self.formulas.numbers):
                source.notes.append(
                    f"{source.name}: its numbers are taken exactly, and not rounded into {name}"
                )

    def _run(self, command: Bracket) -> None:
        if command.head == "assert":
            self.formulas.read_assertion(command)
            self.ends.append(len(self.formulas.symbols))
        elif command.head in ("declare-const", "declare-fun"):
            self._declarations.declare_variable(command)
        elif command.head == "declare-network":
            self._declarations.declare_network(command)
        elif command.head == "vnnlib-version":
            words = [x.text if isinstance(x, Word) else "(" for x in command.items[1:]]
            if (version := "".join(words).strip("<>")) not in ("1.0", "2.0"):
                message = f"the version {shown(version)} is not read; 1.0 and 2.0 are"
                raise self.script.error(message, command.at)
        elif command.head not in _IGNORED:
            hint = "expected `(declare-const X_0 Real)` or `(assert FORMULA)`"
            message = f"the command {shown(command.head or '(')} is not read; {hint}"
            raise self.script.error(message, command.at)

"""The values of `--operands`, `--result`, `--tie` and `--latency`: how a circuit is a unit."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bnlogic.aig.sequential import Sequential
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.products.unit import Unit
from verifier.errors import InputError
from verifier.formats.arguments.inputs import named_items
from verifier.formats.names import suggestion
from verifier.formats.scanner import shown

MAX_LATENCY = 256
MAX_UNROLLED_GATES = 5 * 10**6

_BIT = re.compile(r"(.+)\[(-?[0-9]{1,9})\]")
_RANGE = re.compile(r"(.+)\[ *(-?[0-9]{1,9}) *(?:: *(-?[0-9]{1,9}) *)?\]")
_OUTER_COMMA = re.compile(r",(?![^{}]*\})")
_LISTED = 12


@dataclass(frozen=True)
class Wiring:
    """The arguments as the user gave them."""

    operands: str | Sequence[str] | None = None
    result: str | None = None
    tie: str | Mapping[str, int | str] | None = None
    latency: int | None = None


def unit_of(circuit: Sequential, system: IeeeSystem, wiring: Wiring) -> Unit:
    """Ports that are not named are found by their width, or else by their position."""
    named = len(circuit.resets) + len(circuit.output_names) + len(circuit.bad_names)
    if len(circuit.logic.outputs) > named:
        message = "the circuit has constraints; leave them out, and use --assume and --tie"
        raise InputError(message, circuit.source)
    inputs = _Ports(circuit.input_names, "input", circuit.source)
    outputs = _Ports(circuit.output_names, "output", circuit.source)
    tied = _tied(inputs, wiring.tie or {})
    given = wiring.operands
    specs = _OUTER_COMMA.split(given) if isinstance(given, str) else given
    if specs is not None and len(specs) != 2:
        raise InputError("--operands is two ports, such as a,b")
    a, b = inputs.words("--operands", specs, 2, system, tied)
    for at, uses in Counter([*a, *b, *tied]).items():
        if uses > 1:
            name = shown(circuit.input_names[at])
            raise InputError(f"the input {name} is used twice in --operands and --tie")
    chosen = None if wiring.result is None else [wiring.result]
    (result,) = outputs.words("--result", chosen, 1, system, {})
    unit = Unit(circuit=circuit, operands=(a, b), result=result, tied=tied)
    return replace(unit, latency=_latency(unit, wiring.latency))


def _latency(unit: Unit, given: int | None) -> int:
    circuit = unit.circuit
    most = min(
        MAX_LATENCY, MAX_UNROLLED_GATES // (circuit.logic.input_count + len(circuit.logic.gates))
    )
    if given is None:
        found = unit.first_response(most) if circuit.resets else 0
        if found is None:
            message = f"the operands do not reach the result in {most} cycles; is a --tie wrong?"
            raise InputError(message, circuit.source)
        return found
    if given and not circuit.resets:
        raise InputError("the circuit has no latch, so its --latency is 0", circuit.source)
    if not isinstance(given, int) or not 0 <= given <= most:
        raise InputError(f"--latency is a number of cycles from 0 to the limit of {most}")
    return given


def _tied(inputs: "_Ports", spec: str | Mapping[str, int | str]) -> dict[int, int]:
    try:
        items = named_items(spec) if isinstance(spec, str) else spec
    except InputError as error:
        raise InputError(f"--tie: {error.message}") from None
    tied: dict[int, int] = {}
    for name, value in items.items():
        bits = inputs.bits("--tie", name)
        try:
            number = int(value.strip(), 0) if isinstance(value, str) else value
        except ValueError:
            number = -1
        if not isinstance(number, int) or not 0 <= number < 1 << len(bits):
            limit = f"a whole number of {len(bits)} bits, such as 2, 0b10 or 0x2"
            raise InputError(f"--tie: {shown(name)} is {limit if len(bits) > 1 else '0 or 1'}")
        if not tied.keys().isdisjoint(bits):
            raise InputError(f"--tie: a bit of {shown(name)} is tied twice")
        tied |= {at: number >> place & 1 for place, at in enumerate(bits)}
    return tied


class _Ports:
    """Signals named `x[0]`, `x[1]`, … are the port `x`, and any other is a port of one bit."""

    def __init__(self, names: Sequence[str], kind: str, source: str) -> None:
        self._count, self._kind, self._source = len(names), kind, source
        ports: dict[str, dict[int, int]] = defaultdict(dict)
        self._ambiguous: set[str] = set()
        for at, symbol in enumerate(names):
            # Yosys gives a signal all its names, with spaces between them.
            for name in symbol.split():
                bit = _BIT.fullmatch(name)
                port, index = (bit[1], int(bit[2])) if bit else (name, 0)
                if ports[port].setdefault(index, at) != at:
                    self._ambiguous.add(port)
        clear = (name for name in ports if name not in self._ambiguous)
        self._ports = {name: dict(sorted(ports[name].items())) for name in clear}

    def bits(self, flag: str, spec: str) -> list[int]:
        """Reads `x`, `x[3]`, `x[7:0]` or `{x,y}` as Verilog does. The lowest bit comes first."""
        spec = spec.strip()
        parts = spec[1:-1].split(",") if spec[:1] + spec[-1:] == "{}" else [spec]
        return [at for part in reversed(parts) for at in self._part(flag, part.strip())]

    def _part(self, flag: str, text: str) -> list[int]:
        cut = None if text in self._ports else _RANGE.fullmatch(text)
        name = cut[1].strip() if cut else text
        if name in self._ambiguous:
            message = f"two signals are the same bit of the {self._kind} {shown(name)}"
            raise InputError(f"{flag}: {message}", self._source)
        if name not in self._ports:
            hint = suggestion(name, list(self._ports)) or f"; {self._listing()}"
            raise InputError(f"{flag}: there is no {self._kind} {shown(name)}{hint}", self._source)
        port = self._ports[name]
        if cut is None:
            return list(port.values())
        high, low = int(cut[2]), int(cut[3] or cut[2])
        if high not in port or low not in port:
            span = f"{shown(name)} has the bits {min(port)} to {max(port)}"
            raise InputError(f"{flag}: {span}", self._source)
        bits = [at for index, at in port.items() if min(low, high) <= index <= max(low, high)]
        return bits if low <= high else bits[::-1]

    def words(
        self,
        flag: str,
        specs: Sequence[str] | None,
        count: int,
        system: IeeeSystem,
        taken: Mapping[int, int],
    ) -> list[list[int]]:
        width = system.p + system.exponent_width
        if specs is not None:
            found = [self.bits(flag, spec) for spec in specs]
            for spec, bits in zip(specs, found, strict=True):
                if len(bits) != width:
                    message = f"{shown(spec)} has {len(bits)} bits, and {system} has {width}"
                    raise InputError(f"{flag}: {message}", self._source)
            return found
        ports = dict.fromkeys(tuple(port.values()) for port in self._ports.values())
        found = [list(x) for x in ports if len(x) == width and taken.keys().isdisjoint(x)]
        if len(found) == count:
            return found
        free = [at for at in range(self._count) if at not in taken]
        if len(free) == count * width:
            return [free[start : start + width] for start in range(0, len(free), width)]
        wanted = f"{'two ports' if count > 1 else 'one port'} of {width} bits"
        message = f"{system} needs {wanted}, and {self._listing()}; choose with {flag}"
        raise InputError(message, self._source)

    def _listing(self) -> str:
        ports = [
            name if len(bits) == 1 else f"{name}[{max(bits)}:{min(bits)}]"
            for name, bits in self._ports.items()
        ]
        listed = ", ".join(ports[:_LISTED] + ["..."] * (len(ports) > _LISTED))
        return (
            f"the {self._count} {self._kind}s are {listed}"
            if ports
            else f"there is no {self._kind}"
        )


def port_names(names: Sequence[str], positions: Sequence[int]) -> list[str]:
    """The ports that these signals belong to, each once."""
    firsts = (names[at].split(" ")[0] for at in positions)
    return list(dict.fromkeys(bit[1] if (bit := _BIT.fullmatch(x)) else x for x in firsts))

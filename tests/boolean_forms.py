"""Random SC programs and self-feeding circuits, and their meaning by nothing of the product's."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import generators
from bnlogic.models.activation import BUILT_IN
from bnlogic.models.attention import Attention, Every, Rounds
from bnlogic.numbers.system import System
from bnlogic.products.sequential import circuit_of
from bnlogic.translate.boolean_forms import as_program, as_sc
from bnlogic.translate.program_to_network import program_to_network
from brute_force import AsciiCircuit
from verifier.formats.aiger_writer import aiger_bytes
from verifier.formats.files import HeldFile
from verifier.formats.models import load, model_text


def sc_program(rng, inputs=None, printed=None):
    propositions = [f"p{at}" for at in range(rng.randint(0, 4) if inputs is None else inputs)]
    variables = [f"X{at}" for at in range(rng.randint(1, 4))]
    names = propositions + variables
    lines = [f"{x} :- {generators.formula(rng, names, rng.randint(0, 3))}" for x in variables]
    for name in variables:
        clause = generators.formula(rng, propositions or ["true", "false"], rng.randint(0, 2))
        lines.append(f"{name}(0) :- {clause}")
    lines += [f"input {name}" for name in propositions]
    if printed or rng.random() < 0.7:
        lines.append("print " + ", ".join(rng.choices(names, k=printed or rng.randint(1, 3))))
    lines.append("attention fixpoint" if rng.random() < 0.3 else generators.attention(rng, names))
    rng.shuffle(lines)
    return "\n".join(lines) + "\n"


def circuit(rng):
    """ASCII AIGER, numbered at random. Some have a ring of latches that selects the rounds."""
    spare = rng.sample(range(2, 400, 2), 199)
    state = [spare.pop() for _ in range(rng.randint(1, 5))]
    ring = [spare.pop() for _ in range(rng.choice([0, 0, 2, 3]))]
    signals, gates = [*state, *state, *ring, rng.randint(0, 1)], []

    def pick(among=signals):
        return rng.choice(among) ^ rng.getrandbits(1)

    def gate(a, b):
        gates.append((spare.pop(), a, b))
        return gates[-1][0]

    # Gates that read the latest ones have formulas far larger than the circuit.
    for _ in range(rng.choice([0, 3, 8, 30])):
        signals.append(gate(pick(signals[-3:]), pick(signals[-4:] * 3 + state)))
    rests = rng.random() < 0.4
    latches = [
        (own, gate(pick(), own) if rests else pick(), rng.choice([0, 1, own, own])) for own in state
    ]
    latches += [(own, ring[at - 1], rng.randint(0, 1)) for at, own in enumerate(ring)]
    outputs = {f"y{at}": pick() for at in range(rng.randint(1, 3))}
    if rests and not ring:
        selector = 1
        for own, following, _ in latches:
            selector = gate(selector, gate(own, following ^ 1) ^ 1)
        outputs["attention"] = selector
    elif ring or rng.random() < 0.7:
        outputs["attention"] = gate(pick(ring or signals), rng.choice([1, pick()]))
    named = rng.sample(list(outputs.items()), len(outputs))
    rng.shuffle(gates)
    rows = [["aag", 199, 0, len(latches), len(named), len(gates)], *latches]
    rows += [*([literal] for _, literal in named), *gates]
    rows += [[f"l{at}", f"s{at}"] for at in range(len(latches))]
    rows += [[f"o{at}", name] for at, (name, _) in enumerate(named)]
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def random_file(rng):
    return ("model.sc", sc_program(rng)) if rng.random() < 0.5 else ("model.aag", circuit(rng))


def product_model(name, text):
    return load(HeldFile(name, text.encode()), [])


def translation(name, text, extension):
    program = as_program(product_model(name, text)).program
    if extension == ".aag":
        return aiger_bytes(circuit_of(program), binary=False).decode()
    if extension == ".nn":
        return model_text(program_to_network(program, System(2, 1, 2), BUILT_IN["relu"]).network)
    return model_text(as_sc(program) if extension == ".sc" else program)


def mutant(name, text, rng):
    if not name.endswith(".aag"):
        return generators.mutant(text, rng)
    # Negate a latch's next value, an output, or an operand of a gate.
    rows = [line.split() for line in text.splitlines()]
    latches, outputs, gates = map(int, rows[0][3:6])
    at = rng.randrange(latches + outputs + gates)
    column = 1 if at < latches else -1
    rows[at + 1][column] = str(int(rows[at + 1][column]) ^ 1)
    return "".join(" ".join(row) + "\n" for row in rows)


def random_pair(rng):
    """A file beside itself or its translation, of which one is mostly a mutant."""
    name, text = random_file(rng) if rng.random() < 0.8 else ("model.bnl", generators.program(rng))
    targets = [".sc", ".aag"] if name.endswith(".bnl") else [".sc", ".aag", ".bnl"] * 3 + [".nn"]
    files = [(name, text), (f"other{name[5:]}", text)]
    if rng.random() < 0.85:
        extension = rng.choice(targets)
        files[1] = f"other{extension}", translation(name, text, extension)
    rng.shuffle(files)
    if rng.random() < 0.6:
        files[0] = files[0][0], mutant(*files[0], rng)
    rng.shuffle(files)
    return dict(files)


@dataclass
class Reference:
    """As much of a model as `brute_force` needs."""

    names: list
    inputs: list
    printed: list
    attention: Attention
    start_state: Callable
    fire: Callable
    meets_condition: Callable
    input_form = None

    @property
    def input_names(self):
        return [self.names[at] for at in self.inputs]


def reference(name, text, anywhere=False):
    """None for a file of any other format."""
    read = {"sc": _sc_reference, "aag": _circuit_reference}.get(name.rpartition(".")[2])
    return read and read(text, anywhere)


def _function(text):
    """A formula as a function of a mapping from names to bits."""
    tokens = [*re.findall(r"->|\w+|\S", text), ""][::-1]

    def chain(sign, operand, join):
        first = operand()
        if tokens[-1] != sign:
            return first
        tokens.pop()
        rest = chain(sign, operand, join)
        return lambda values: join(first(values), rest(values))

    def implication():
        return chain("->", lambda: chain("|", lambda: chain("&", atom, min), max), _implies)

    def atom():
        if (token := tokens.pop()) == "!":
            operand = atom()
            return lambda values: 1 - operand(values)
        if token == "(":
            inner = implication()
            assert tokens.pop() == ")"
            return inner
        constant = {"true": 1, "1": 1, "false": 0, "0": 0}.get(token)
        return lambda values: values[token] if constant is None else constant

    function = implication()
    assert tokens == [""]
    return function


def _implies(a, b):
    return max(1 - a, b)


def _sc_reference(text, anywhere):
    def listed(keyword):
        return [x for row in re.findall(rf"(?m)^{keyword} (.*)", text) for x in row.split(", ")]

    propositions = listed("input")
    terminal, iteration = (
        {name: _function(body) for name, body in re.findall(rf"(?m)^(\w+){head} :- (.*)", text)}
        for head in (r"\(0\)", "")
    )
    names = [*propositions, *iteration]

    def start_state(inputs):
        given = dict(zip(propositions, inputs, strict=True))
        return [*inputs, *(terminal[name](given) for name in iteration)]

    def fire(at, state):
        if at < len(propositions):
            return state[at]
        return iteration[names[at]](dict(zip(names, state, strict=True)))

    words, _, when = "".join(re.findall("(?m)^attention (.*)", text)).partition("when")
    numbers, condition = list(map(int, re.findall(r"\d+", words))), _function(when or "true")
    schedule = Rounds(tuple(sorted(numbers))) if "rounds" in words else Every(*numbers)
    return Reference(
        names=names,
        inputs=range(len(names if anywhere else propositions)),
        printed=[names.index(name) for name in listed("print") or iteration],
        attention=Attention(schedule, fixpoint="fixpoint" in words),
        start_state=list if anywhere else start_state,
        fire=fire,
        meets_condition=lambda state: condition(dict(zip(names, state, strict=True))),
    )


def _circuit_reference(text, anywhere):
    """The state has the outputs too. As functions of the latches they change no count or time."""
    gates, symbols = AsciiCircuit(text), dict(re.findall(r"(?m)^([lo]\d+) (.*)", text))
    count, resets = len(gates.latches), [[*row, 0][2] for row in gates.latches]
    inputs = [at for at, reset in enumerate(resets) if anywhere or reset > 1]
    outputs = [symbols[f"o{at}"] for at in range(len(gates.bad))]
    printed = [at for at, name in enumerate(outputs) if name != "attention"]
    steps = {}

    def step(state):
        if (latches := tuple(state[:count])) not in steps:
            steps[latches] = gates.step(latches, ())
        return steps[latches]

    def completed(latches):
        return [*latches, *(step(latches)[1][at] for at in printed)]

    def start_state(values):
        given = dict(zip(inputs, values, strict=True))
        return completed([given.get(at, reset) for at, reset in enumerate(resets)])

    def meets_condition(state):
        return "attention" not in outputs or step(state)[1][outputs.index("attention")]

    return Reference(
        names=[*(symbols[f"l{at}"] for at in range(count)), *(outputs[at] for at in printed)],
        inputs=inputs,
        printed=range(count, count + len(printed)),
        attention=Attention(),
        start_state=start_state,
        fire=lambda at, state: completed(step(state)[0])[at],
        meets_condition=meets_condition,
    )

"""Seeded random programs and networks as text, their rewritings, and their mutants."""

import re
from dataclasses import replace

from bnlogic.models import formula as codes
from bnlogic.models.network import Network
from bnlogic.numbers.ieee import IeeeSystem
from verifier.formats.files import Source
from verifier.formats.models import model_text, parse

SMALL_SYSTEMS = [(1, 1, 2), (2, 1, 2), (1, 1, 3), (3, 1, 2), (2, 2, 2), (2, 1, 3), (1, 1, 4)]
# IEEE formats that are small enough for brute force.
TINY_FORMATS = {x.name: x for x in (IeeeSystem("float6", 3, 3), IeeeSystem("float5", 2, 3))}
WEIGHTS = ["1", "1", "-1", "0.5", "-0.5", "2", "0.75", "-1.5", "1/3", "0"]
ACTIVATIONS = ["relu", "relu", "heaviside", "sign", "identity", "bump", "sigmoid", "tanh"]
BUMP = "activation bump(x) = -0.5 if x < -0.3, 1 if x >= 1.1, x^3 - 0.5*x^2 + 0.25 otherwise"


def formula(rng, atoms, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(atoms) if rng.random() < 0.95 else rng.choice(["true", "false"])
    sign = rng.choice(["!", " & ", " | ", " & ", " | ", " -> "])
    if sign == "!":
        return "!" + formula(rng, atoms, depth - 1)
    return "(" + sign.join(formula(rng, atoms, depth - 1) for _ in range(rng.randint(2, 3))) + ")"


def attention(rng, atoms):
    rounds = ", ".join(str(each) for each in rng.sample(range(7), rng.randint(1, 3)))
    every = f"every {rng.randint(1, 3)} from {rng.randint(0, 4)}"
    when = f"when {formula(rng, atoms, 1)}"
    forms = ["always", "fixpoint", every, when, f"rounds {rounds}", f"{every} {when}"]
    return "attention " + rng.choice([*forms, f"rounds {rounds} {when}"])


def program(rng, inputs=None, printed=None):
    inputs = rng.randint(0, 4) if inputs is None else inputs
    names = [f"v{index}" for index in range(inputs + rng.randint(inputs == 0, 3))]
    lines = [f"{name} :- {formula(rng, names, rng.randint(0, 3))}" for name in names]
    lines += [f"{name}^0 = {rng.randint(0, 1)}" for name in names[inputs:]]
    lines.append("print " + ", ".join(rng.choices(names, k=printed or rng.randint(1, 3))))
    return "\n".join([*lines, attention(rng, names)]) + "\n"


def network(rng, system=None, inputs=None, printed=None):
    inputs = rng.randint(0, 2) if inputs is None else inputs
    names = [f"v{index}" for index in range(inputs + rng.randint(1, 3))]
    lines = ["system {} {} {}".format(*(system or rng.choice(SMALL_SYSTEMS))), BUMP]
    lines.append("rounding " + rng.choice(["nearest", "truncate"]))
    lines.append("sum " + rng.choice(["pairwise", "sequential"]))
    for name in names:
        terms = [
            f"{rng.choice(WEIGHTS)}*{each}" for each in rng.choices(names, k=rng.randint(1, 4))
        ]
        terms += [rng.choice(WEIGHTS)] * rng.randint(0, 1)
        lines.append(f"{name} :- {rng.choice(ACTIVATIONS)}({' + '.join(terms)})")
    lines += [f"{name}^0 = {rng.choice(WEIGHTS)}" for name in names[inputs:]]
    lines.append("print " + ", ".join(rng.choices(names, k=printed or rng.randint(1, 2))))
    relations = ["<", "<=", ">", ">=", "==", "!="]
    atoms = [
        f"{name} {rng.choice(relations)} {rng.choice([*names, *WEIGHTS, '0.3', '99'])}"
        for name in names
    ]
    return "\n".join([*lines, attention(rng, atoms)]) + "\n"


def comparisons(rng, names):
    relations = ["<", "<=", ">", ">=", "<=", ">=", "==", "!="]
    bounds = [*names, *WEIGHTS, "0.3", "3", "-3", "99"]
    return [f"{name} {rng.choice(relations)} {rng.choice(bounds)}" for name in names * 3]


def in_format(text, rng, name="float6"):
    """The network in an IEEE format."""
    text = re.sub("system .*", f"system {name}", text)
    return re.sub("sum .*", "sum " + rng.choice(["fused", "fused", "pairwise", "sequential"]), text)


def linear_comparisons(rng, names):
    def term():
        terms = [f"{rng.choice(WEIGHTS)}*{x}" for x in rng.choices(names, k=rng.randint(1, 3))]
        return " + ".join(terms + [rng.choice(WEIGHTS)] * rng.randint(0, 1))

    relations = ["<", "<=", ">", ">=", "<=", ">=", "==", "!="]
    return [f"{term()} {rng.choice(relations)} {rng.choice([term(), *WEIGHTS])}" for _ in range(4)]


def mixed_precision(rng):
    """Either the sums are in a wider format, or some results are rounded into a narrower one."""
    text = small_layered(rng)
    if rng.random() < 0.5:
        text = in_format(text, rng, "float5")
        return re.sub("sum .*", lambda x: f"{x[0]} in {rng.choice(['float6', 'float32'])}", text)
    text = re.sub(r"(?m)^(v[246]) :- \w+", r"\1 :- float5", text)
    return in_format(text, rng, "float6")


def layered(rng, system, inputs=2, widths=(3, 2, 2)):
    """A network without cycles, whose inputs keep their values. A node may read any earlier one."""
    names = [f"v{index}" for index in range(inputs)]
    lines = ["system {} {} {}".format(*system), BUMP, *(f"{name} :- {name}" for name in names)]
    lines += [
        "rounding " + rng.choice(["nearest", "truncate"]),
        "sum " + rng.choice(["pairwise", "sequential"]),
    ]
    for width in widths:
        sources, activation = names[-rng.randint(inputs, 5) :], rng.choice(ACTIVATIONS)
        for name in (f"v{len(names)}" for _ in range(width)):
            terms = [f"{rng.choice(WEIGHTS)}*{each}" for each in sources] + [rng.choice(WEIGHTS)]
            lines += (
                f"{name} :- {activation}({' + '.join(terms)})",
                f"{name}^0 = {rng.choice(WEIGHTS)}",
            )
            names.append(name)
    schedule = rng.choice(
        [f"rounds {len(widths)}"] * 3 + ["always", "every 2 from 1", "rounds 1, 9"]
    )
    lines += "print " + ", ".join(names[-widths[-1] :]), f"attention {schedule}"
    return "\n".join(lines).replace("+ -", "- ") + "\n"


def stepped(rng, system):
    """A network whose output has few values, unless its term `0*x` is kept."""
    step = f"{rng.choice(['heaviside', 'sign'])}({rng.choice(WEIGHTS)}*x)"
    terms = [f"{rng.choice(['-1', '0', '12', '-12'])}*h" for _ in range(rng.randint(1, 4))]
    lines = ["system {} {} {}".format(*system), "sum pairwise", "x :- x", f"h :- {step}"]
    lines += f"y :- {' + '.join(terms)} + 0*x", "h^0 = 0", "y^0 = 0", "print y"
    return "\n".join([*lines, attention(rng, ["x >= 0", "y <= 0", "h == 1"])]) + "\n"


def boolean_network(rng):
    names = [f"v{index}" for index in range(rng.randint(3, 8))]
    bodies = [name if rng.random() < 0.3 else formula(rng, names, 2) for name in names]
    return "".join(map("{} :- {}\n".format, names, bodies)) + "attention fixpoint"


def on_forms(rng):
    return program(rng, inputs=6, printed=6) + "system 1 1 2\n"


def small_network(rng):
    return network(rng, rng.choice(SMALL_SYSTEMS[:5]), rng.randint(0, 1))


def small_layered(rng):
    return layered(rng, rng.choice([(2, 1, 2), (2, 2, 2), (1, 1, 3)]))


def recurrent_ieee(rng):
    return in_format(network(rng, inputs=1), rng, "float5")


def layered_ieee(rng):
    return in_format(small_layered(rng), rng, "float5")


def with_ieee_operations(text, rng):
    """Some rules get a divisor, a maximum or a quantiser."""

    def changed(rule):
        name, activation, body = rule.groups()
        if len(set(names := re.findall(r"v\d+", body))) < 2 or rng.random() < 0.7:
            body = f"({body}) / {rng.choice(['3', '-0.75', '0.375', '1'])}"
        else:
            body = f"max({', '.join(names)})"
        return f"{name} :- {rng.choice([activation, 'identity', 'steps'])}({body})"

    steps = "activation steps(x) = round(-2 if x < -2, 3 if x > 3, x otherwise)\n"
    return re.sub(r"(?m)^(v\d+) :- (\w+)\((.*)\)$", changed, text) + steps


def quantised(rng):
    return with_ieee_operations(rng.choice([layered_ieee, mixed_precision])(rng), rng)


def holding(rng):
    """A program or a network whose inputs keep their values."""
    if rng.random() < 0.5:
        return re.sub(r"(?m)^(v[0-2]) :-.*", r"\1 :- \1", program(rng, inputs=3))
    return re.sub("(?m)^v0 :-.*", "v0 :- v0", network(rng, rng.choice(SMALL_SYSTEMS[:5]), 1))


FOR_DYNAMICS = [program, boolean_network, on_forms, small_network, holding]
FOR_PROPERTIES = [program, network, recurrent_ieee, small_layered, layered_ieee, quantised]


def claim(rng, subject, names):
    atoms = comparisons(rng, names) if isinstance(subject, Network) else names
    return formula(rng, atoms, rng.randint(0, 2)) if names else "true"


def translatable(rng):
    """A network whose program is small enough to simulate on every input."""
    text = network(rng, rng.choice(SMALL_SYSTEMS[:3]), 1)
    return re.sub(r"sigmoid|tanh|bump(?=\([^x])", "relu", text)


def slowed(text, rng):
    """An equivalent program, which takes a step only when a gate of its own lets it."""
    rules = re.findall(r"(\w+) :- (.*)", text)
    condition = re.search(r"attention (?:always|when (.*))", text)
    if condition is None:
        return text
    # The gate is open in every second round, or in every round while the first predicate is 1.
    gate = f"(tick | {rules[0][0]})" if rng.random() < 0.5 else "tick"
    lines = [f"{name} :- {gate} & ({body}) | !{gate} & {name}" for name, body in rules]
    lines += [line for line in text.splitlines() if "^0" in line or line.startswith("print")]
    lines += ["tick :- !tick", f"tick^0 = {rng.randint(0, 1)}"]
    return "\n".join([*lines, f"attention when {gate} & ({condition[1] or 'true'})"]) + "\n"


def mutant(text, rng):
    """One small change, which may or may not matter."""
    swaps = [
        ("&", "|"), (r"\|", "&"), ("!(?!=)", ""), (r"(?<=\^0 = )0$", "1"), (r"(?<=\^0 = )1$", "0"),
        (r"(?<=from )\d+", "1"), (r"(?<=every )\d+", "2"), (r" - ", " + "),
        (r" \+ (?!0.25)", " - "), (r"0\.5\*v", "0.25*v"), (r"(?<= - )(?=v)", "0.5*"),
        (r"(?<=\()(?=v\w* - )", "2*"),
        ("nearest", "truncate"), ("pairwise", "sequential"), (r"relu", "heaviside"),
    ]  # fmt: skip
    sites = [(site, new) for old, new in swaps for site in re.finditer(old, text, re.MULTILINE)]
    if not sites:
        return text
    site, new = rng.choice(sites)
    return text[: site.start()] + new + text[site.end() :]


def scrambled(text, rng):
    """The same program without comments, with other names, its auxiliary rules shuffled and one
    gate in twenty rewritten by De Morgan's laws.
    """
    program = parse(Source.of_text("given.bnl", text), [])
    auxiliary = list(program.initial)
    rng.shuffle(auxiliary)
    order = [*program.inputs, *auxiliary]
    place = {variable: position for position, variable in enumerate(order)}

    def join(symbol, operands):
        if symbol >= codes.IMPLIES or rng.random() >= 0.05:
            return [code for operand in operands for code in operand] + [symbol]
        dual = symbol - 1 if codes.is_and(symbol) else symbol + 1
        return [code for operand in operands for code in (*operand, codes.NOT)] + [dual, codes.NOT]

    def rewritten(rule):
        return rule and tuple(codes.fold(rule, lambda code: [place.get(code, code)], join))

    return model_text(
        replace(
            program,
            names=tuple(f"p{position}" for position in range(len(order))),
            rules=tuple(rewritten(program.rules[variable]) for variable in order),
            initial={place[variable]: value for variable, value in program.initial.items()},
            printed=tuple(place[variable] for variable in program.printed),
            attention=replace(program.attention, condition=rewritten(program.attention.condition)),
        )
    )


def aiger(rng):
    """ASCII AIGER with resets and constraints, numbered and ordered at random. In some, a copy of
    the logic has its latches moved across gates, and the bad signal is that the two differ.
    """
    spare = rng.sample(range(2, 400, 2), 199)
    inputs = [spare.pop() for _ in range(rng.randint(0, 3))]
    state = [spare.pop() for _ in range(rng.randint(0, 5))]
    signals, gates = [rng.randint(0, 1), *inputs, *state], []

    def pick(among=signals):
        return rng.choice(among) ^ rng.getrandbits(1)

    def gate(a, b):
        gates.append((spare.pop(), a, b))
        return gates[-1][0]

    for _ in range(rng.randint(0, 16)):
        signals.append(gate(pick(), pick()))
    latches = {own: (pick(), rng.choice([0, 0, 0, 1, own])) for own in state}
    bad = []
    for _ in range(rng.randint(1, 2)):
        if state and rng.random() < 0.5:
            a, b = pick(state), pick(state)
            (first, x), (second, y) = ((e ^ z & 1 for e in latches[z & ~1]) for z in (a, b))
            moved, kept = spare.pop(), gate(a, b)
            latches[moved] = gate(first, second), int(x == y == 1)
            bad.append(gate(gate(moved, kept) ^ 1, gate(moved ^ 1, kept ^ 1) ^ 1))
        else:
            bad.append(gate(gate(pick(), pick()), gate(pick(state or signals), pick())))
    constraints = [gate(pick(), pick()) ^ 1 for _ in range(rng.choice([0, 0, 1, 2]))]
    old_style = not constraints and rng.random() < 0.3
    outputs = bad if old_style else [pick() for _ in range(rng.randint(0, 1))]
    rng.shuffle(gates)
    counts = [199, len(inputs), len(latches), len(outputs), len(gates)]
    counts += [] if old_style else [len(bad), len(constraints)]
    rows = [["aag", *counts], *zip(inputs), *([own, *rest] for own, rest in latches.items())]
    rows += [*zip(outputs + ([] if old_style else bad) + constraints), *gates]
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def gene_network(rng, size, inputs, depth):
    """Rules on a few variables each, so that it has several cycles and falls into parts."""
    names = [f"v{at}" for at in range(size)]
    bodies = [formula(rng, rng.sample(names, 3), rng.randint(0, depth)) for _ in names]
    return "".join(map("{} :- {}\n".format, names, names[:inputs] + bodies[inputs:]))

"""A translator of another design, for tiny systems, and a simulator that tries every input at once.

It shares no circuit with the product. Operands become fixed-point integers, Sklansky adders and
shifts give the exact result, and comparisons with the points at which rounding changes choose the
member. The code of the numbers, the timing and the names can all be chosen.
"""

import math
import re
from fractions import Fraction
from itertools import pairwise, product

import brute_force
from bnlogic.models import formula
from bnlogic.models.attention import ALWAYS, Every
from bnlogic.models.operations import Add, Compare, Constant, Multiply
from bnlogic.models.round_plans import apply_plans
from bnlogic.numbers.forms import Form
from bnlogic.numbers.rounding import round_into

CODES = ["form", "biased", "gray", "unary"]
TIMINGS = ["counter", "johnson", "two-phase", "pipeline", "self-timed", "dawdling"]


def coded(system, name, member):
    if name == "form":
        return Form(system).encode(member)
    negative, significand, exponent = system.parts(member)
    top, width = system.max_exponent, (system.significands.stop - 1).bit_length()
    digits = [significand >> at & 1 for at in range(width)]
    if name == "biased":
        # Exponent 0 is kept for zero, and in base 2 the leading digit is hidden.
        biased = exponent + top + 1 if member else 0
        field = [biased >> at & 1 for at in range((2 * top + 1).bit_length())]
        return [int(negative), *field, *digits[: -1 if system.base == 2 else None]]
    if name == "gray":
        gray = (top - exponent) ^ (top - exponent) >> 1 if member else 1
        field = [gray >> at & 1 for at in range((2 * top).bit_length())]
        return [int(not negative), int(not member), *field, *(1 - x for x in digits)]
    return [int(negative), *(int(bool(member) and exponent > x) for x in range(-top, top)), *digits]


class Gates:
    """Each gate is a rule. A literal is "true", "false", or a name with or without "!"."""

    def __init__(self):
        self.gates, self.level = {}, {}

    @staticmethod
    def no(x):
        return {"true": "false", "false": "true"}.get(x) or (x[1:] if x[0] == "!" else "!" + x)

    def join(self, sign, literals):
        decisive = "false" if sign == "&" else "true"
        kept = sorted(set(literals) - {self.no(decisive)})
        if decisive in kept or any(self.no(x) in kept for x in kept):
            return decisive
        if len(kept) < 2:
            return kept[0] if kept else self.no(decisive)
        name = self.gates.setdefault((sign, *kept), f"g{len(self.gates)}")
        self.level[name] = 1 + max(self.level.get(x.lstrip("!"), 0) for x in kept)
        return name

    def all(self, *literals):
        return self.join("&", literals)

    def any(self, *literals):
        return self.join("|", literals)

    def pick(self, select, a, b):
        return a if a == b else self.any(self.all(select, a), self.all(self.no(select), b))

    def xor(self, a, b):
        return self.pick(a, self.no(b), b)

    def plus(self, a, b):
        halves = [self.xor(x, y) for x, y in zip(a, b, strict=True)]
        spans = [(self.all(x, y), half) for x, y, half in zip(a, b, halves, strict=True)]
        for size in (1 << x for x in range(len(a).bit_length())):
            for at in (x for x in range(len(a)) if x & size):
                (carry, passes), (below, through) = spans[at], spans[at // size * size - 1]
                spans[at] = self.any(carry, self.all(passes, below)), self.all(passes, through)
        carries = ["false", *(carry for carry, _ in spans[:-1])]
        return [self.xor(x, y) for x, y in zip(halves, carries, strict=True)]

    def at_least(self, word, bound):
        """For a word in two's complement."""
        bound += 1 << len(word) - 1
        if not 0 < bound < 1 << len(word):
            return "true" if bound <= 0 else "false"
        result = "true"
        for at, bit in enumerate([*word[:-1], self.no(word[-1])]):
            result = self.all(bit, result) if bound >> at & 1 else self.any(bit, result)
        return result


class Arithmetic(Gates):
    def __init__(self, network, code):
        super().__init__()
        self.system, self.rounding = network.system, network.arithmetic.rounding
        self.members, self.code = sorted(self.system.members()), code
        self.scale = self.system.base ** (self.system.p + self.system.max_exponent)

    def constant(self, member):
        return ["true" if bit else "false" for bit in coded(self.system, self.code, member)]

    def cases(self, bits, code=None):
        """For each member whether the bits are its code. Any other pattern is none of them."""
        patterns = {x: coded(self.system, code or self.code, x) for x in self.members}
        return {
            member: self.all(*(x if y else self.no(x) for x, y in zip(bits, pattern, strict=True)))
            for member, pattern in patterns.items()
        }

    def table(self, cases, row):
        columns = zip(*map(row, cases), strict=True)
        return [
            self.any(*(x for x, bit in zip(cases.values(), y, strict=True) if bit)) for y in columns
        ]

    def written(self, cases, code=None):
        return self.table(cases, lambda x: coded(self.system, code or self.code, x))

    def integer(self, bits, factor, largest):
        """The number times `factor`, wide enough for `largest`."""
        places = range(int(largest).bit_length() + 1)
        return self.table(self.cases(bits), lambda x: [int(x * factor) >> at & 1 for at in places])

    def rounded(self, word, scale):
        def least(low, high):
            ends = range(math.floor(low * scale), math.ceil(high * scale) + 1)
            return next(n for n in ends if self.round(Fraction(n, scale)) >= high)

        above = ["true", *(self.at_least(word, least(*x)) for x in pairwise(self.members)), "false"]
        spans = zip(self.members, pairwise(above), strict=True)
        return self.written({x: self.all(low, self.no(high)) for x, (low, high) in spans})

    def round(self, exact):
        return round_into(self.system, exact, self.rounding)

    def apply(self, operation, operands):
        """A comparison gives one literal."""
        top = self.members[-1] * self.scale
        words = [self.constant(x.member) if isinstance(x, Constant) else x for x in operands]
        if isinstance(operation, Add):
            return self.rounded(
                self.plus(*(self.integer(x, self.scale, 2 * top) for x in words)), self.scale
            )
        if isinstance(operation, Multiply) and any(isinstance(x, Constant) for x in operands):
            weight, other = sorted(zip(operands, words, strict=True), key=lambda x: x[0] is x[1])
            ratio = Fraction(weight[0].member)
            size = abs(ratio.numerator)
            word = self.integer(other[1], self.scale * (-1 if ratio < 0 else 1), top * max(size, 1))
            total = ["false"] * len(word)
            for at in (x for x in range(size.bit_length()) if size >> x & 1):
                total = self.plus(total, (["false"] * at + word)[: len(word)])
            return self.rounded(total, self.scale * ratio.denominator)
        if isinstance(operation, Multiply | Compare):
            results = {}
            for row in product(*(self.cases(x).items() for x in words)):
                result = self.round(operation.exact([member for member, _ in row]))
                results[result] = self.any(
                    results.get(result, "false"), self.all(*(x for _, x in row))
                )
            return (
                results.get(1, "false") if isinstance(operation, Compare) else self.written(results)
            )
        cases, result = self.cases(words[0]), words[-1]
        for at, piece in enumerate(words[1:-1]):
            applies = self.any(*(y for x, y in cases.items() if operation.piece_at(x) == at))
            result = [self.pick(applies, x, y) for x, y in zip(piece, result, strict=True)]
        return result

    def holds(self, code, atoms):
        def join(symbol, operands):
            if symbol == formula.NOT:
                return self.no(operands[0])
            if symbol == formula.IMPLIES:
                return self.any(self.no(operands[0]), operands[1])
            return self.join("&" if formula.is_and(symbol) else "|", operands)

        constants = {formula.TRUE: "true", formula.FALSE: "false"}
        return formula.fold(code, lambda x: constants.get(x) or atoms[x], join)


def translate(network, code, timing):
    """The text of an equivalent program."""
    c, form = Arithmetic(network, code), Form(network.system)
    bits, state, registers = {}, [], []
    for node, name in enumerate(network.names):
        own = "form" if node in network.inputs else code
        bits[node] = [f"{name}_{at}" for at in range(len(coded(c.system, own, 0)))]
        state.append(bits[node] if own == code else c.written(c.cases(bits[node], own)))

    def planned(_, plan, inputs):
        values = list(inputs)
        for operation, operands in plan.steps:
            values.append(
                c.apply(operation, [values[x] if isinstance(x, int) else x for x in operands])
            )
        return (
            values[plan.result] if isinstance(plan.result, int) else c.constant(plan.result.member)
        )

    following, condition, tests = apply_plans(network, state, planned)
    for node, value in enumerate(following):
        if node not in network.inputs:
            registers += zip(
                bits[node], value, coded(c.system, code, network.initial[node]), strict=True
            )
        elif network.keeps_value(node):
            registers += ((x, x, None) for x in bits[node])
        else:
            registers += zip(
                bits[node], c.written(c.cases(value), "form"), [None] * form.width, strict=True
            )
    shown = [x for node in network.printed for x in c.written(c.cases(state[node]), "form")]
    writer = _Writer(c, registers, [*shown, c.holds(condition, tests)], timing == "pipeline")
    schedule, sign = (
        network.attention.schedule,
        bits[network.inputs[0]][1] if network.inputs else "false",
    )
    attention = getattr(writer, timing.replace("-", "_"))(schedule, sign)
    lines = [f"system {c.system.p} {c.system.q} {c.system.base}"]
    lines += [f"{name} :- {body}" for name, body in writer.rules.items()]
    lines += [f"{name}^0 = {bit}" for name, bit in writer.initial.items() if bit is not None]
    return "\n".join(
        [*lines, "print " + ", ".join(f"out{at}" for at in range(len(shown))), attention, ""]
    )


class _Writer:
    """Each timing is a method, which adds the registers and the clock and gives the attention."""

    def __init__(self, gates, registers, shown, is_balanced):
        self.registers, self.level, self.is_balanced = registers, gates.level, is_balanced
        self.held = {name for name, value, _ in registers if name == value}
        self.rules = {name: name for name, _, _ in registers}
        self.initial = {name: bit for name, _, bit in registers}
        ends = [*shown, *(value for _, value, _ in registers)]
        self.depth = 1 + max(self.level.get(x.lstrip("!"), 0) for x in ends)
        needed = {x.lstrip("!") for x in ends}
        for (sign, *operands), name in reversed(gates.gates.items()):
            if name in needed:
                needed.update(x.lstrip("!") for x in operands)
                self.rule(
                    name, f" {sign} ".join(self.late(x, self.level[name] - 1) for x in operands)
                )
        for at, literal in enumerate(shown):
            self.rule(
                f"out{at}" if at < len(shown) - 1 else "wanted", self.late(literal, self.depth - 1)
            )
        self.wires = [name for name in self.rules if name not in {x for x, _, _ in registers}]

    def rule(self, name, body, bit=0):
        self.rules[name], self.initial[name] = body, bit

    def late(self, literal, round):
        """In a pipeline, the literal as it is ready in that round."""
        name = source = literal.lstrip("!")
        if self.is_balanced and name not in ("true", "false", *self.held):
            for at in range(round - self.level.get(source, 0)):
                self.rule(f"{source}_late{at}", name)
                name = f"{source}_late{at}"
        return "!" * (literal[0] == "!") + name

    def load(self, enable):
        for name, value, _ in self.registers:
            self.rules[name] = name if name == value else f"{enable} & {value} | !{enable} & {name}"

    def scheduled(self, schedule, period, offset):
        moved = schedule.stretched(period, offset)
        if isinstance(moved, Every):
            return f"attention every {moved.step} from {moved.start} when wanted"
        return f"attention rounds {', '.join(map(str, moved.rounds))} when wanted"

    def count(self, last):
        """Counts from 0, and starts again after `tick`. Gives the test for a number."""
        bits = [f"n{at}" for at in range(last.bit_length())]
        for at, bit in enumerate(bits):
            carry = " & ".join(["true", *bits[:at]])
            self.rule(bit, f"!tick & ({bit} & !({carry}) | !{bit} & {carry})")
        return lambda n: " & ".join("!" * (1 - (n >> at & 1)) + x for at, x in enumerate(bits))

    def counter(self, schedule, _):
        self.rule("tick", self.count(self.depth)(self.depth - 1))
        self.load("tick")
        when = "attention when tick & wanted"
        return when if schedule == ALWAYS else self.scheduled(schedule, self.depth + 1, self.depth)

    def johnson(self, schedule, _):
        size = self.depth // 2 + 2
        for at in range(size):
            self.rule(f"j{at}", f"j{at - 1}" if at else f"!j{size - 1}")
        self.load(f"(j{size - 1} & !j{size - 2})")
        return self.scheduled(schedule, 2 * size, 2 * size - 2)

    def two_phase(self, schedule, _):
        """Masters load, and three rounds later the slaves do, in the middle of the ring."""
        size = self.depth + 6
        for at in range(size):
            self.rule(f"r{at}", f"r{(at - 1) % size}", int(at == 0))
        for name, value, _ in self.registers:
            if name != value:
                self.rule(f"m_{name}", f"r{self.depth} & {value} | !r{self.depth} & m_{name}")
                self.rules[name] = f"r{size - 3} & m_{name} | !r{size - 3} & {name}"
        return self.scheduled(schedule, size, self.depth + 1)

    def pipeline(self, schedule, _):
        for name, value, _ in self.registers:
            self.rules[name] = self.late(value, self.depth) if name != value else name
        return self.scheduled(schedule, self.depth + 1, self.depth)

    def self_timed(self, schedule, _):
        assert schedule == ALWAYS
        moving = (f"{x} & !({self.rules[x]}) | !{x} & ({self.rules[x]})" for x in self.wires)
        self.rule("tick", f"!tick & !({' | '.join(moving)})")
        self.load("tick")
        return "attention when tick & wanted"

    def dawdling(self, schedule, sign):
        """A step takes three rounds more while the first input is negative."""
        assert schedule == ALWAYS
        at = self.count(self.depth + 3)
        self.rule("tick", f"{sign} & {at(self.depth - 1)} | !{sign} & {at(self.depth + 2)}")
        self.load("tick")
        return "attention when tick & wanted"


def random_translation(network, rng):
    timings = TIMINGS if network.attention.schedule == ALWAYS else TIMINGS[:4]
    return translate(network, rng.choice(CODES), rng.choice(timings))


def mutant(text, rng):
    """One fault of a kind that translators have. It may or may not matter."""
    rules = re.findall(r"(?m)^(\w+) :- (.*)$", text)
    gates = [x for x in rules if x[0][0] == "g" and " " in x[1]] or rules
    timing = [x for x in rules if re.fullmatch(r"tick|[njr]\d+|\w+_late\d+", x[0])] or rules
    registers = [x for x in rules if x[0] in re.findall(r"\w+", x[1])] or rules
    kind = rng.choice(
        ["initial", "clock", "early", "drop", "drop", "swap", "rewire", "needle", "needle"]
    )
    if kind == "initial":
        names = {name for name, _ in rng.choice([registers, registers, timing, rules])}
        sites = [x for x in re.finditer(r"(?m)^(\w+)\^0 = (\d)", text) if x[1] in names]
        site = rng.choice(sites or list(re.finditer(r"(?m)^(\w+)\^0 = (\d)", text)))
        return text[: site.start(2)] + str(1 - int(site[2])) + text[site.end(2) :]
    name, body = rng.choice({"clock": timing, "early": registers}.get(kind, gates))

    def some(among):
        return rng.choice(["", "!"]) + rng.choice(among)[0]

    def earlier(match):
        return f"{match[1]}{max(int(match[2]) - 1, 0)}"

    parts = re.split(r"( [&|] )", body)
    at = rng.randrange(0, len(parts), 2)
    if kind in ("clock", "early"):
        new = re.sub(r"\b([jr]|\w+_late)(\d+)\b", earlier, body)
        new = (
            new
            if new != body
            else re.sub(r"\btick\b|!?\bn\d\b", lambda _: some(timing), body, count=1)
        )
    elif kind == "drop" and "(" not in body and len(parts) > 1:
        new = parts[1].join(x for place, x in enumerate(parts) if place % 2 == 0 and place != at)
    elif kind == "swap":
        new = body.translate(str.maketrans("&|", "|&"))
    elif kind == "rewire" and "(" not in body:
        new = "".join([*parts[:at], some(rng.choice([gates, registers])), *parts[at + 1 :]])
    else:
        needle = " & ".join(some(registers) for _ in range(rng.randint(2, 5)))
        new = rng.choice([f"({body}) & !({needle})", f"({body}) | {needle}"])
    return text.replace(f"\n{name} :- {body}\n", f"\n{name} :- {new}\n")


def differs(program, network, further=3):
    """On every input at once, for longer than the network takes to repeat."""
    form = Form(network.system)
    rows = list(product(list(form.system.members()), repeat=len(network.inputs)))
    runs = [brute_force.outputs(network, row) for row in rows]
    most = max(len(run.prefix) + 2 * len(run.cycle) for run in runs) + further
    wanted = [
        [[x for y in run[at][1] for x in form.encode(y)] for at in range(most) if run[at]]
        for run in runs
    ]
    ones, starts = (
        (1 << len(rows)) - 1,
        [program.start_state([x for y in row for x in form.encode(y)]) for row in rows],
    )
    state = [
        sum(start[at] << lane for lane, start in enumerate(starts))
        for at in range(len(program.rules))
    ]
    rules = [*program.rules, program.attention.condition or (formula.TRUE,)]
    step = eval(f"lambda s: [{', '.join(f'({_python(rule)}) & {ones}' for rule in rules)}]")
    schedule, printed, seen = program.attention.schedule, [[] for _ in rows], {}
    round = -1
    while True:
        round += 1
        *following, shows = step(state)
        due = schedule.next_from(round)
        for lane in range(len(rows)) if due == round and shows else ():
            if shows >> lane & 1 and len(printed[lane]) < most:
                printed[lane].append([state[x] >> lane & 1 for x in program.printed])
                if printed[lane] != wanted[lane][: len(printed[lane])]:
                    return True
        # Lanes with other periods drift apart, so each is watched for a repeat of its own.
        place = due and (due - round if isinstance(schedule, Every) else round)
        if round & round - 1 == 0 and round > 63:
            seen = {
                "state": state,
                "place": place,
                "counts": list(map(len, printed)),
                "silent": seen.get("silent", 0),
            }
        elif seen and place == seen["place"]:
            moved = 0
            for a, b in zip(state, seen["state"], strict=True):
                moved |= a ^ b
            quiet = sum(
                (len(x) == y) << lane
                for lane, (x, y) in enumerate(zip(printed, seen["counts"], strict=True))
            )
            seen["silent"] |= ones & ~moved & quiet
        silent = ones if due is None else seen.get("silent", 0)
        if all(silent >> lane & 1 or len(x) == most for lane, x in enumerate(printed)):
            return printed != wanted
        state = following


def _python(rule):
    def join(symbol, operands):
        if symbol == formula.NOT:
            return f"~{operands[0]}"
        if symbol == formula.IMPLIES:
            return f"(~{operands[0]} | {operands[1]})"
        # Halving keeps a long chain within what Python's compiler can nest.
        while len(operands) > 1:
            sign = " & " if formula.is_and(symbol) else " | "
            operands = [
                f"({sign.join(operands[at : at + 64])})" for at in range(0, len(operands), 64)
            ]
        return operands[0]

    return formula.fold(rule, lambda x: f"s[{x}]" if x >= 0 else str(-(x == formula.TRUE)), join)


def small_network(rng, systems=(("2 1 2", 2), ("2 1 2", 1), ("3 1 2", 1), ("1 1 3", 1))):
    """Held inputs and two layers. Each of `systems` comes with its number of inputs."""
    system, inputs = rng.choice(systems)
    names, lines = [f"x{at}" for at in range(inputs)], [f"system {system}"]
    lines += [f"{name} :- {name}" for name in names]
    for name, sources in [
        ("h", [*names, *["h"] * rng.randint(0, 1)]),
        ("y", ["h", *names[: rng.randint(0, 1)]]),
    ]:
        terms = [f"{rng.choice(['0.75', '-0.5', '1.5', '-0.75', '1'])}*{x}" for x in sources]
        total = " + ".join([*terms, rng.choice(["0.25", "-0.5", "0.375"])])
        lines.append(f"{name} :- relu({total})" if name == "h" else f"{name} :- {total}")
        lines.append(f"{name}^0 = {rng.choice([0, 0.5])}")
    return "\n".join([*lines, "print y", ""])

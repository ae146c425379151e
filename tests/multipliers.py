"""Unsigned integer multipliers of many designs: partial products, an accumulator, a last adder."""

from functools import reduce
from itertools import product

import numpy as np

from bnlogic.aig import words
from bnlogic.aig.aig import FALSE, TRUE, Aig
from bnlogic.numbers.forms import Form
from bnlogic.numbers.system import System
from bnlogic.reference.conversions import one_hot_form, raw_value
from bnlogic.reference.digits import flat
from bnlogic.reference.floats import FloatCircuits
from bnlogic.reference.products import factorings
from support import xor
from verifier.checks.arithmetic.integer_product import rewritten
from verifier.engines.solvers.combinational import simulate
from verifier.engines.solvers.simulation import exhaustive_batches


def plain(aig, a, b):
    return [[FALSE] * place + words.masked(aig, bit, a) for place, bit in enumerate(b)]


def booth(aig, a, b, step=2):
    """Radix 4, or radix 8 with a `step` of 3. Each row's sign is extended to the top."""
    width, rows, signs = len(a) + len(b), [], [FALSE] * len(b) * 2
    multiples = [words.multiply(aig, a, words.constant(k)) for k in range(1, 2 ** (step - 1) + 1)]
    padded = [FALSE, *b, *[FALSE] * step]
    for place in range(0, len(b) + 1, step):
        *low, negative = padded[place : place + step + 1]
        low = [aig.xor(bit, negative) for bit in low]
        size = words.add(aig, low[1:], [], low[0])
        row = []
        for k, multiple in enumerate(multiples, 1):
            row = words.mux(aig, words.equal(aig, size, words.constant(k)), multiple, row)
        row = words.resized(row, width - place)
        rows.append([FALSE] * place + [aig.xor(bit, negative) for bit in row])
        signs[place] = negative
    return [*rows, signs]


def booth8(aig, a, b):
    return booth(aig, a, b, 3)


def full_adder(aig, x, y, z):
    return aig.xor(aig.xor(x, y), z), aig.any([aig.and_(x, y), aig.and_(x, z), aig.and_(y, z)])


def carry_save(aig, x, y, z):
    sums, carries = zip(
        *(full_adder(aig, *bits) for bits in zip(x, y, z, strict=True)), strict=True
    )
    return [list(sums), [FALSE, *carries[:-1]]]


def array(aig, rows):
    return reduce(lambda kept, row: carry_save(aig, *kept, row), rows[2:], rows[:2])


def rippling(aig, rows):
    """Each row but the last is added with a carry chain of its own."""
    return [reduce(lambda x, y: words.add(aig, x, y)[:-1], rows[:-1]), rows[-1]]


def wallace(aig, rows):
    while len(rows) > 2:
        whole = len(rows) - len(rows) % 3
        saved = [x for at in range(0, whole, 3) for x in carry_save(aig, *rows[at : at + 3])]
        rows = saved + rows[whole:]
    return rows


def compressors(aig, rows):
    """A tree of 4:2 compressors, in which no gate is the sum of the first three bits."""
    while len(rows) > 3:
        sums, carries, passed = [], [FALSE], FALSE
        for w, x, y, z in zip(*rows[:4], strict=True):
            parity = aig.xor(aig.xor(w, x), aig.xor(y, z))
            sums.append(aig.xor(parity, passed))
            carries.append(aig.mux(parity, passed, z))
            passed = aig.mux(aig.xor(w, x), y, w)
        rows = [*rows[4:], sums, carries[:-1]]
    return wallace(aig, rows)


def ripple(aig, x, y):
    return words.add(aig, x, y)[:-1]


def _prefix(aig, x, y, partner):
    differ = list(map(aig.xor, x, y))
    spans = list(zip(map(aig.and_, x, y), differ, strict=True))
    for level in range(len(x).bit_length()):
        lower = [
            spans[partner(at, 1 << level)] if partner(at, 1 << level) >= 0 else (FALSE, TRUE)
            for at in range(len(x))
        ]
        spans = [
            (aig.or_(g, aig.and_(p, h)), aig.and_(p, q))
            for (g, p), (h, q) in zip(spans, lower, strict=True)
        ]
    return list(map(aig.xor, differ, [FALSE, *(g for g, _ in spans)]))


def kogge_stone(aig, x, y):
    return _prefix(aig, x, y, lambda at, size: at - size)


def sklansky(aig, x, y):
    return _prefix(aig, x, y, lambda at, size: at // size * size - 1 if at & size else -1)


def carry_select(aig, x, y):
    total, carry = [], FALSE
    for at in range(0, len(x), 4):
        cases = (words.add(aig, x[at : at + 4], y[at : at + 4], bit) for bit in (TRUE, FALSE))
        *bits, carry = words.mux(aig, carry, *cases)
        total += bits
    return total


def carry_skip(aig, x, y):
    total, carry = [], FALSE
    for at in range(0, len(x), 4):
        *bits, out = words.add(aig, x[at : at + 4], y[at : at + 4], carry)
        carry = aig.mux(aig.all(map(aig.xor, x[at : at + 4], y[at : at + 4])), carry, out)
        total += bits
    return total


DESIGNS = list(
    product(
        [plain, booth, booth8],
        [array, rippling, wallace, compressors],
        [ripple, kogge_stone, sklansky, carry_select, carry_skip],
    )
)


def name_of(design):
    return "-".join(part.__name__ for part in design)


def multiply(aig, a, b, design):
    partial_products, accumulate, add = design
    rows = [words.resized(row, len(a) + len(b)) for row in partial_products(aig, a, b)]
    return add(aig, *accumulate(aig, rows))


def mutated(aig, leaves, roots, variable, change):
    """The roots, with `change(a, b)` in the place of one gate."""
    copies = {leaf >> 1: leaf for leaf in leaves}
    copies[variable] = change(aig.low[variable], aig.high[variable])
    return aig.copy(aig, roots, copies)


def gate_mutants(aig, leaves, roots):
    """Each gate with either operand negated, as an OR, and stuck at either value."""
    changes = [lambda a, b: aig.and_(a ^ 1, b), lambda a, b: aig.and_(a, b ^ 1), aig.or_]
    changes += [lambda *_: FALSE, lambda *_: TRUE]
    for gate, _, _ in aig.gates(aig.cone(roots)):
        for change in changes:
            yield mutated(aig, leaves, roots, gate >> 1, change)


def all_inputs(leaves):
    """A word for each leaf, in whose lane n the leaves spell n, and the number of lanes."""
    (batch,) = exhaustive_batches(len(leaves), len(leaves))
    return dict(zip(leaves, batch.parameters, strict=True)), 1 << len(leaves)


def algebra_on_mutants(design, a_width, b_width):
    """For each mutant, whether it is right. The algebra must say the same, and its remainder must
    be the mutant's error on every input. None stands for a mutant on which the algebra gives up.
    """
    aig = Aig()
    a, b = aig.leaves(a_width), aig.leaves(b_width)
    (patterns, lanes), right = all_inputs(a + b), multiply(aig, a, b, design)
    numbers, modulus = np.arange(lanes), 1 << len(right)
    products = (numbers % (1 << a_width)) * (numbers >> a_width)
    for bits in [right, *gate_mutants(aig, a + b, right)]:
        columns = simulate(aig, bits, patterns, lanes)
        errors = (
            sum(np.array(words.constant(x, lanes)) << at for at, x in enumerate(columns)) - products
        )
        if (found := rewritten(aig, a, b, list(zip(bits)))) is None:
            yield None
            continue
        for monomial, coefficient in found.rewriting.remainder.items():
            needed = sum(1 << variable - 1 for variable in monomial)
            errors = errors - coefficient * (numbers & needed == needed)
        assert not (errors % modulus).any()
        assert found.is_proved == (columns == simulate(aig, right, patterns, lanes))
        yield found.is_proved


def multiplier_text(shape, integer_product, *rules):
    """A program with a rule for each gate. `integer_product(aig, a, b, name)` may make leaves, and
    name them after predicates of the further rules.
    """
    aig, system = Aig(), System(*shape)
    floats, form, names = FloatCircuits(aig, system), Form(system), {}

    def named(name):
        names[(leaf := aig.leaf()) >> 1] = name
        return leaf

    def decoded(prefix):
        bits = [named(f"{prefix}_{at}") for at in range(form.width)]
        exact = raw_value(floats, form, bits)
        exponent = words.add(aig, exact.exponent, words.constant(exact.offset - 1, 16))
        return floats.from_bits(
            [*flat(exact.digits), *exponent[: floats.exponent_width], bits[1] ^ 1]
        )

    def spelled(literal):
        name = names.get(literal >> 1, f"g{literal >> 1}") if literal > 1 else "false"
        return "!" * (literal & 1) + name

    ((a, b, result),) = factorings(floats, decoded("a"), decoded("b"))
    lines = ["system {} {} {}".format(*shape), *(f"{x} :- {x}" for x in names.values())]
    outputs = one_hot_form(floats, floats.from_bits(result(integer_product(aig, a, b, named))))
    own = [
        f"{spelled(g)} :- {spelled(x)} & {spelled(y)}"
        for g, x, y in aig.gates(aig.cone(outputs + a + b))
    ]
    own += [f"z_{at} :- {spelled(x)}" for at, x in enumerate(outputs)]
    own += [rule.format(a=[*map(spelled, a)], b=[*map(spelled, b)]) for rule in rules]
    lines += own + [f"{(name := x.split()[0])}^0 = {int(name == 'go0')}" for x in own]
    printed = ", ".join(f"z_{at}" for at in range(form.width))
    return "\n".join([*lines, f"print {printed}", "attention fixpoint\n"])


def shift_and_add(p, steps, q=2):
    """A carry-save accumulator takes a bit of b in each round, and gives a bit of the product."""
    rules = ["go0 :- false", *(f"go{at + 1} :- go{at}" for at in range(2 * p + 2))]
    rules.append("bit :- " + " | ".join(f"go{at} & {{b[{at}]}}" for at in range(steps)))
    for at in range(p):
        x, y, z = f"(bit & {{a[{at}]}})", f"s{at + 1}" if at + 1 < p else "false", f"c{at}"
        rules += [f"s{at} :- {xor(f'({xor(x, y)})', z)}", f"c{at} :- {x} & {y} | {z} & ({x} | {y})"]
    rules += [f"p{at} :- go{at + 2} & s0 | !go{at + 2} & p{at}" for at in range(2 * p)]
    return multiplier_text((p, q, 2), lambda *x: [x[-1](f"p{at}") for at in range(2 * p)], *rules)

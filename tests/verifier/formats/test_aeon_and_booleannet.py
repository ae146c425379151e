"""The formats of AEON and BooleanNet, against AEON itself and against Python's operators."""

import random
from itertools import product

import pytest

import verifier
from support import model
from verifier import InputError


def infix(rng, negation, connectives, depth=2):
    """Mostly without brackets, so that precedence decides."""
    parts = []
    for _ in range(rng.randint(1, 4)):
        inner = depth and rng.random() < 0.3
        operand = (
            f"({infix(rng, negation, connectives, depth - 1)})" if inner else rng.choice("abc")
        )
        parts += [rng.choice(connectives), negation * rng.choice([0, 0, 1, 2]) + operand]
    return " ".join(parts[1:])


def truth_table(program, name):
    states = (
        [dict(zip("abc", x, strict=True)).get(y, 0) for y in program.names]
        for x in product((0, 1), repeat=3)
    )
    return [program.fire(program.names.index(name), state) for state in states]


def test_aeon_reads_each_formula_as_we_do():
    aeon, rng = pytest.importorskip("biodivine_aeon"), random.Random(0)
    for _ in range(150):
        body = infix(rng, "!", ["&", "|", "^", "=>", "<=>"])
        text = f"#position:a:1,2\na -?? y\nb -?? y\nc -?? y\n$y: {body}\n"
        theirs = aeon.BooleanNetwork.from_aeon(text)
        ours, written = model(text, ".aeon"), model(theirs.to_aeon(), ".aeon")
        plain = model(f"y, {theirs.get_update_function('y').to_and_or_normal_form()}", ".bnet")
        assert list(ours.names) == theirs.variable_names()
        assert truth_table(ours, "y") == truth_table(written, "y") == truth_table(plain, "y"), body


def test_booleannet_has_pythons_precedence():
    rng = random.Random(0)
    for _ in range(150):
        body = infix(rng, "not ", ["and", "or"])
        expected = [eval(body, dict(zip("abc", x, strict=True))) for x in product((0, 1), repeat=3)]
        assert truth_table(model(f"y* = {body}", ".booleannet"), "y") == expected


def test_an_aeon_input_keeps_its_value():
    parsed = verifier.parse("z -> b\nb -| b\n$b: z & !b\n$k: true", "aeon")
    assert parsed.rules == {"b": "z & !b", "k": "true", "z": "z"}


def test_booleannet_start_values_ranks_and_names(write):
    text = "A = Ca2+ = True\nB = Random # free\n\n1: A* = B AND NOT IL-2\r\n2: B *= Ca2+ or False\n"
    loaded = verifier.load(write("rules.txt", text))
    assert loaded.rules == {"A": 'B & !"IL-2"', "B": '"Ca2+"', "Ca2+": '"Ca2+"', "IL-2": '"IL-2"'}
    assert (loaded.inputs, len(loaded.measures.notes)) == (("B", "IL-2"), 2)


def test_nesting_needs_no_stack():
    program = model("y* = " + "not (" * 3000 + "a" + ")" * 3000, ".booleannet")
    assert program.rules[0] == (1,)


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("aeon", "a -> b", "1:6: `b` has regulators and no rule"),
        ("aeon", "a -> b\n$b: f(a)", "2:5: `f` is no variable; parameters"),
        ("aeon", "a -> b\n$b: a ? a : a", "2:7: expected `<=>`"),
        ("aeon", "$b: b\n$b: !b", "has a rule on line 1 too"),
        ("aeon", "$b: (b", "1:5: this `.` is never closed"),
        ("aeon", "$b: b)", "closes nothing"),
        ("aeon", "$b: b &", "found the end of the line"),
        ("aeon", "a -> ", "expected a name"),
        ("aeon", "$", "expected a name"),
        ("aeon", "b, a", "expected a regulation"),
        ("aeon", "$b: " + "(b ^ " * 60 + "b" + ")" * 60, "past the limit"),
        ("aeon", "# nothing", "has no rule"),
        ("booleannet", "A* = B or Random", "1:11: a rule with `Random`"),
        ("booleannet", "A = B and C", "a start value is"),
        ("booleannet", "A = (1, 1, 0.5)", "a start value is"),
        ("booleannet", "A =", "a start value is"),
        ("booleannet", "1:", "expected a name"),
        ("booleannet", "A* = B\nA* = C", "has a rule on line 1 too"),
        ("booleannet", "A* = B & C", "expected `or`, `and`"),
        ("booleannet", "A, B", "a rule is `NAME. = FORMULA`"),
        ("bnet", "A* = B and not C", "BooleanNet"),
    ],
)
def test_what_is_refused(format, text, message):
    with pytest.raises(InputError, match=message):
        verifier.parse(text, format)

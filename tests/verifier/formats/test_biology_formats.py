""".bnet as the Boolean-network tools write it, and SBML-qual."""

import random
from itertools import product

import libsbml
import pytest

import verifier
from support import CASES, model
from verifier.formats.models import load


def table(program, variable=0):
    count = len(program.names)
    return {bits: program.fire(variable, bits) for bits in product((0, 1), repeat=count)}


@pytest.mark.parametrize(
    ("body", "meaning"),
    [
        ("all(a, b, !c)", lambda a, b, c, d: a and b and not c),
        ("!any(a & b, c) | d", lambda a, b, c, d: not ((a and b) or c) or d),
        ("maj(a, b, c)", lambda a, b, c, d: a + b + c >= 2),
        ("MAJ(a, b, c, d)", lambda a, b, c, d: a + b + c + d >= 3),
        ("sumgt(a, b, (c | 0), d, 1)", lambda a, b, c, d: a + b + c + d > 1),
        ("sumlt(a, b, c, d, 2)", lambda a, b, c, d: a + b + c + d < 2),
        ("sumis(a, b, c, 1) & sumlt(d, 9)", lambda a, b, c, d: a + b + c == 1),
        (
            "maj(any(a, b), all(c, true), sumgt(a, d, 1))",
            lambda a, b, c, d: (a | b) + c + (a & d) >= 2,
        ),
    ],
)
def test_boolnet_functions(body, meaning):
    program = model(f"targets,functions\ny, {body}\na, a\nb, b\nc, c\nd, d", ".bnet")
    assert all(value == bool(meaning(*bits[1:])) for bits, value in table(program).items())


def test_inputs_keep_their_order_and_a_function_may_share_a_name():
    assert model("y, p & any(q, all(r, s), all)", ".bnet").names == ("y", "p", "q", "r", "s", "all")


def test_calls_nest_without_recursion():
    program = model("y, " + "any(y, " * 3000 + "a" + ")" * 3000, ".bnet")
    assert list(table(program).values()) == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("targets, factors, delays\na, a, 1", "third column"),
        ("a, a, 0.99999999999999999999", "probabilistic"),
        ("a, a, 10", "probabilistic"),
        ("a, a, 0.8\na, !a, 0.2", "probabilistic"),
        ("target, factors\na, a", "is no header"),
        ('"targets","factors"\n"a","!a"', "no quotes"),
        ("a, a[-2]", "time delays"),
        ("a, all[t=-2..-1](a[t])", "time delays"),
        ("a, timegt(3)", "time delays"),
        ("a, sumgt(a, b)", "whole number"),
        ("a, any(a, )", "expected a name"),
        ("a, maj(" + ", ".join(f"x{at}" for at in range(300)) + ")", "past the limit"),
    ],
)
def test_what_bnet_refuses(text, message):
    with pytest.raises(verifier.InputError, match=message) as refusal:
        model(text, ".bnet")
    assert refusal.value.line == 1


def test_a_first_line_that_may_be_a_header_gets_a_note(write):
    assert "not as a header" in verifier.info(write("a.bnet", "genes, rules\na, a")).notes[0]


@pytest.mark.parametrize("header", ["", "targets, factors\n", "Targets, Factors, Probabilities\n"])
@pytest.mark.parametrize("one", ["1", "1.0", "1.", "1e0", "10e-1"])
def test_a_probability_of_one_is_no_choice(header, one):
    text = f"{header}a, !b, {one}\nb, sumgt(a, c, 1), {one}\nc, 1, {one}\nd, 1"
    assert model(text, ".bnet") == model("a, !b\nb, a & c\nc, 1\nd, 1", ".bnet")


@pytest.mark.parametrize(
    ("name", "fixed_points", "note"),
    [
        ("prob_one.bnet", 2, None),
        ("upper_true.bnet", 1, ":2: `TRUE` is read as the constant true"),
        ("maj_repeat.bnet", 4, ":4: a repeated operand of `maj` is counted each time"),
        ("boolnet_knockout.sbml", 2, "constants, by the levels that the file gives them: `a=0`"),
        ("bare_input_id.sbml", 2, None),
    ],
)
def test_cases_that_tools_read_differently(name, fixed_points, note):
    found = verifier.fixed_points(CASES / name)
    assert found.count == fixed_points
    assert [note in each for each in found.notes] == [True] * bool(note)


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("sumis(!a, (!a), b, 1)", 1),
        ("sumlt(a & b, a & b, 1) | False", 2),
        ("all(a, a) | any(b, b) | maj(a, !a, b) | true", 0),
    ],
)
def test_a_note_comes_only_where_boolnet_differs(body, count, write):
    load(str(write("m.bnet", f"targets, factors\na, {body}")), notes := [])
    assert len(notes) == count


def test_writing_bnet(write, tmp_path):
    source = write("a.bnl", '"NF-kB" :- p53 -> "NF-kB"\np53 :- true\nall :- !all')
    result = verifier.translate(source, tmp_path / "a.bnet")
    assert (result.verdict, "`NF-kB` became `NF_kB`" in result.notes[0]) == ("proved", True)
    text = "targets, factors\nNF_kB, !p53 | NF_kB\np53, 1\nv_all, !v_all\n"
    assert (tmp_path / "a.bnet").read_text() == text
    with pytest.raises(verifier.InputError, match="initial values"):
        verifier.translate(write("b.bnl", "a :- a\na^0 = 1"), tmp_path / "b.bnet")


def sbml(species, terms, default='<qual:defaultTerm qual:resultLevel="0"/>'):
    """The first species is the output of the one transition."""
    text = (CASES / "threshold.sbml").read_text()
    listed = "".join(
        f'<qual:qualitativeSpecies qual:compartment="c" qual:constant="false" {each}/>\n'
        for each in species
    )
    maths = "".join(
        f'<qual:functionTerm qual:resultLevel="{level}">'
        f'<math xmlns="http://www.w3.org/1998/Math/MathML">{math}</math></qual:functionTerm>'
        for level, math in terms
    )
    for tag, content in (("QualitativeSpecies", listed), ("FunctionTerms", default + maths)):
        start, end = text.index(f"<qual:listOf{tag}>"), text.index(f"</qual:listOf{tag}>")
        text = f"{text[:start]}<qual:listOf{tag}>{content}{text[end:]}"
    return text


def apply(operator, *operands):
    inner = "".join(
        x if x[0] == "<" else f"<cn>{x}</cn>" if x.isdigit() else f"<ci>{x}</ci>" for x in operands
    )
    return f"<apply><{operator}/>{inner}</apply>"


ABC = ['qual:id="a"', 'qual:id="b" qual:initialLevel="1"', 'qual:id="d"']
A, B, D = (apply("eq", name, "1") for name in "abd")


@pytest.mark.parametrize(
    ("terms", "meaning"),
    [
        ([(1, apply("xor", A, B, D))], lambda a, b, d: a ^ b ^ d),
        ([(1, apply("implies", A, apply("not", B)))], lambda a, b, d: not (a and b)),
        ([(1, apply("lt", "a", "b"))], lambda a, b, d: a < b),
        (
            [(1, apply("or", apply("gt", "1", "d"), apply("neq", "b", "th")))],
            lambda a, b, d: not (b and d),
        ),
        ([(1, apply("and", apply("leq", "a", "1"), "<true/>", D))], lambda a, b, d: d),
        ([(0, A), (1, B)], lambda a, b, d: b and not a),
        ([], lambda a, b, d: 0),
        ([(1, apply("and", "b", apply("not", "th")))], lambda a, b, d: b and not a),
        ([(1, apply("eq", apply("or", A, B), D))], lambda a, b, d: (a | b) == d),
        ([(1, apply("neq", "a", "<true/>"))], lambda a, b, d: not a),
        ([(0, A), (0, B), (1, f"<semantics>{D}</semantics>")], lambda a, b, d: d > a | b),
    ],
)
def test_sbml_rules(terms, meaning):
    # `implies` came with the second version.
    text = sbml(ABC, terms).replace(
        'version1/core" level="3" version="1"', 'version2/core" level="3" version="2"'
    )
    program = model(text, ".sbml")
    assert (program.initial, program.rules[1:]) == ({}, ((1,), (2,)))
    assert all(value == bool(meaning(*bits)) for bits, value in table(program).items())


def test_species_go_by_their_names_where_those_are_unique():
    names = {"a": "NF-κB", "b": "same", "d": "same", "e": "b"}
    species = [f'qual:id="{x}" qual:name="{name}"' for x, name in names.items()]
    assert model(sbml(species, [(1, A)]), ".sbml").names == ("NF-κB", "b", "d", "e")


def test_the_threshold_case():
    assert table(load(str(CASES / "threshold.sbml"), [])) == {(0,): 1, (1,): 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sbml([*ABC, 'qual:id="Cro" qual:maxLevel="3"'], [(1, A)]), "`Cro` has levels up to 3"),
        (sbml(ABC, [(2, A)]), "`a` has levels up to 2"),
        (sbml(ABC, [(1, apply("eq", "x", "1"))]), "no species `x`"),
        (sbml(ABC, [(1, apply("eq", apply("plus", "a", "b"), "1"))]), "can be compared"),
        (sbml(ABC, [(1, A)], default=""), "default term"),
        (sbml(ABC, [(1, A)])[:-40], "not valid SBML"),
        ("<!DOCTYPE html><html></html>", "web page"),
        ("", "SBML"),
        (sbml(ABC, [(1, apply("geq", "b", "2"))]), "`b` has levels up to 2"),
        (sbml([*ABC, 'qual:id="e" qual:maxLevel="2.0"'], [(1, A)]), "not valid SBML"),
        (sbml(ABC, [(1, A)]).replace("qual:functionTerm", "qual:functionterm"), "not valid SBML"),
        (sbml(ABC, [(1, A)]).replace('"none"', '"consumption"'), "Petri"),
        (sbml(ABC, [(1, B)]).replace('constant="false"', 'constant="true"'), "is constant"),
        (sbml(ABC, [(1, apply("eq", "th", "0"))]), "`th` is an input's id"),
        (sbml(ABC, [(1, "<ci>th</ci>")]).replace('dLevel="1"', 'dLevel="0"'), "tools differ"),
        (sbml(ABC, [(1, "<ci>th</ci>")]).replace('dLevel="1"', 'dLevel="2"'), "levels up to 2"),
        (sbml(ABC, [(1, apply("or", A, "<!---->NULL"))]), "BoolNet writes `NULL`"),
        (sbml(ABC, [(1, A + B)]), "one formula"),
        (sbml(ABC, [(1, f"{A}</math><math>{B}")]), "second `math`"),
        (sbml(ABC, [], '<qual:defaultTerm qual:resultLevel="0"/>' * 2), "second `defaultTerm`"),
        (sbml(ABC, [(1, apply("eq", "a", '<cn type="integer">0.9</cn>'))]), "plain decimal"),
        (sbml(ABC, [(1, "<notanumber/>")]), "`notanumber` is not supported"),
        (sbml(ABC, [(1, apply("plus", *"a" * 1000))]), "`plus` with 1000 operands"),
        (sbml(['qual:id="a" qual:maxLevel="0"'], [(1, "<true/>")]), "greatest level 0"),
        (sbml(['qual:id="a" qual:maxLevel="4294967297"'], []), "levels up to 4294967297"),
        (sbml(['qual:id="a" qual:initialLevel="-1"'], []), "`initialLevel` is a whole number"),
        (sbml(['qual:id="a" qual:maxlevel="0"'], []), "did you mean `maxLevel`"),
        (sbml(ABC, []).replace('"false"', '"no"'), "true or false"),
        (sbml(ABC, []).replace('"none"', '"consume"'), "no transition effect"),
        (sbml(ABC, [], "").replace('"a" qual:transitionEffect="none"', '"b"'), "no term gives"),
        (sbml(ABC, []).replace("</model>", '<x><rateRule variable="b"/></x></model>'), "sets `b`"),
        (sbml(ABC, []).replace("<sbml ", '<sbml xmlns:c="comp" c:required="true" '), "package"),
    ],
)
def test_what_sbml_refuses(text, message):
    with pytest.raises(verifier.InputError, match=message) as refusal:
        model(text, ".sbml")
    assert refusal.value.line


def test_a_bare_input_id_stands_for_its_species():
    assert load(str(CASES / "bare_input_id.sbml"), []) == model("a :- a\ny :- a")


KNOCKOUT = (CASES / "boolnet_knockout.sbml").read_text()
IN_BIOLQM = ('"default"', '"comp1"')
WITH_START_STATE = ('qual:constant="false"', 'qual:constant="false" qual:initialLevel="0"')


@pytest.mark.parametrize(
    ("levels", "change", "rule", "note"),
    [
        ('qual:initialLevel="0" qual:maxLevel="0"', ("", ""), "0", "constants"),
        ('qual:initialLevel="1" qual:maxLevel="1"', ("", ""), "1", "constants"),
        ('qual:maxLevel="0"', WITH_START_STATE, "0", "constants"),
        ('qual:initialLevel="0" qual:maxLevel="1"', ("", ""), "a", "ignored: `a=0`"),
        ('qual:initialLevel="1" qual:maxLevel="1"', IN_BIOLQM, "a", "ignored: `a=1`"),
        ('qual:initialLevel="1" qual:maxLevel="1"', WITH_START_STATE, "a", "ignored: `a=1`"),
        ('qual:initialLevel="1"', ("", ""), "a", "ignored: `a=1`"),
        ("", WITH_START_STATE, "a", "initial levels of `b`, `c` are ignored"),
        ("", ('"true" qual:id', '"false" qual:id'), "a", "no rule"),
        ('qual:maxLevel="1"', IN_BIOLQM, "a", None),
    ],
)
def test_constants_are_told_from_free_inputs(levels, change, rule, note, write):
    text = KNOCKOUT.replace('qual:initialLevel="0" qual:maxLevel="0"', levels).replace(*change)
    program = load(str(write("m.sbml", text)), notes := [])
    assert program == model(f"a, {rule}\nb, a | b\nc, !b", ".bnet")
    assert note in notes[0] if note else not notes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("opening", "meaning"),
    [
        ("<apply><not/>", lambda a, b, d: a),
        (f"<apply><or/>{B}<apply><and/>{D}", lambda a, b, d: b or (d and a)),
        (f"<apply><implies/>{B}<apply><or/>", lambda a, b, d: a or not b),
    ],
    ids=["not", "and-or", "implies"],
)
def test_sbml_nesting_is_not_limited_by_the_stack(opening, meaning):
    copies = 20_000 // (opening.count("<apply>") - opening.count("</apply>"))
    remark = f"<annotation>{'<x>' * 20_000}{'</x>' * 20_000}</annotation></model>"
    text = sbml(ABC, [(1, opening * copies + A + "</apply>" * 20_000)]).replace("</model>", remark)
    assert all(x == bool(meaning(*bits)) for bits, x in table(model(text, ".sbml")).items())


def test_a_constant_species_that_copies_itself_is_a_free_input():
    text = sbml(['qual:id="a" qual:initialLevel="1" qual:maxLevel="1"'], [(1, A)])
    assert model(text.replace('constant="false"', 'constant="true"'), ".sbml") == model("a :- a")


def random_condition(rng, depth):
    """The condition in libsbml's infix syntax, and in Python's."""
    if not depth:
        operands = rng.choice("abd"), rng.choice("abd01")
        text = f"({rng.choice(['==', '!=', '<', '<=', '>', '>=']).join(operands)})"
        return text, text
    name, python = rng.choice([("and", "all({})"), ("or", "any({})"), ("xor", "sum({}) % 2")])
    infix, values = zip(*(random_condition(rng, rng.randrange(depth)) for _ in "abc"), strict=True)
    text, python = f"{name}({', '.join(infix)})", python.format(f"[{', '.join(values)}]")
    return (f"not({text})", f"(not {python})") if rng.random() < 0.3 else (text, python)


@pytest.mark.parametrize("seed", range(20))
def test_what_libsbml_writes_is_read_with_its_meaning(seed):
    infix, python = random_condition(random.Random(seed), 3)
    document = libsbml.readSBMLFromString(sbml(ABC, [(1, A)]))
    term = document.getModel().getPlugin("qual").getTransition(0).getFunctionTerm(0)
    assert term.setMath(libsbml.parseL3Formula(infix)) == 0
    for bits, value in table(model(libsbml.writeSBMLToString(document), ".sbml")).items():
        assert value == bool(eval(python, dict(zip("abd", bits, strict=True))))

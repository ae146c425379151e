""".bnet as the Boolean-network tools write it, and SBML-qual."""

from itertools import product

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
        ("targets, factors, probabilities\na, a, 1", "probabilistic"),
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
    ],
)
def test_what_sbml_refuses(text, message):
    with pytest.raises(verifier.InputError, match=message) as refusal:
        model(text, ".sbml")
    assert refusal.value.line

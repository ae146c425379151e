"""The readers of SC programs and of self-feeding circuits."""

import random
import re

import pytest

import boolean_forms
import brute_force
import verifier
from boolean_forms import product_model, reference
from verifier import InputError
from verifier.formats.graph import dot_text
from verifier.formats.models import model_text

EXAMPLE = "input p, q\nX(0) :- p & !q\nX :- Y | (X & p)\nY(0) :- 0\nY :- q\n"
LATCH = "2 3 2\n"


def test_an_sc_program_from_text():
    read = verifier.parse(EXAMPLE, "sc")
    assert (read.inputs, read.printed) == (("p", "q"), ("X", "Y"))
    assert (read.measures.size, read.measures.depth) == (11, 2)
    outputs = verifier.run(read, {"p": 0, "q": 1}, rounds=2).outputs
    assert [(x.round, x.value) for x in outputs] == [(0, (0, 0)), (1, (0, 1)), (2, (1, 1))]


def test_keywords_are_names_too():
    text = 'INPUT print, "a b"\ninput(0) :- print\ninput :- "a b"\nsystem^0 = 1\nsystem :- input\n'
    read = product_model("m.sc", text)
    assert read.names == ("print", "a b", "input", "system")
    assert read.start_state([1, 0]) == [1, 0, 1, 1]
    assert product_model("m.sc", model_text(read)) == read


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("input p\nX :- p", "2:1", "`X` has no terminal clause, such as `X(0) :- false`"),
        ("input p\nX(0) :- p", "2:1", "`X` has no iteration clause"),
        ("X(0) :- 1\nX :- p", "2:6", "`input` does not list it"),
        ("input p\nX(0) :- p & X\nX :- p", "2:13", "`X` is a variable"),
        ("input p\nX(0) :- (p &\n  Y)\nX :- p\nY(0) :- 1\nY :- X", "3:3", "`Y` is a variable"),
        ("input p\np :- p", "2:1", "`p` is a proposition"),
        ("p(0) :- 1\ninput p", "1:1", "`p` is a proposition"),
        ("input p\np^0 = 1", "2:1", "`p` is a proposition"),
        ("p :- p\ninput p", "2:7", "`p` has a clause, on line 1"),
        ("input p, p", "1:10", "`p` is listed already"),
        ("input p q", "1:9", "separated by commas"),
        ("input p", "1:1", "no variable"),
        ("block gate(a) -> y\ny :- !a\nend", "1:1", "SC has no blocks"),
        ("X(1) :- 1\nX :- X", "1:3", "a terminal clause is `NAME(0) :- FORMULA`"),
        ("X(0) = 1\nX :- X", "1:6", "a terminal clause is"),
        ("X(0) :- 1\nX(0) :- 1\nX :- X", "2:1", "given twice"),
        ("X(0) :- 1\nX^0 = 0\nX :- X", "2:1", "given twice"),
        ("X(0) :- 1\nX :- X\nX :- !X", "3:1", "two rules"),
        ("X(0) :- 1\nX :- X(0)", "2:7", "expected"),
        ("system 1 1 2\ninput p\nX(0) :- p\nX :- X", "1:1", "1 inputs are not whole numbers"),
    ],
)
def test_errors_in_sc(text, place, message):
    with pytest.raises(InputError, match=rf"(?s)m\.sc:{place}: .*{re.escape(message)}"):
        product_model("m.sc", text)


@pytest.mark.parametrize("text", ["input p", "X(0) :- 1"])
def test_sc_under_another_extension(text):
    with pytest.raises(InputError, match=r"needs the extension \.sc"):
        product_model("m.bnl", text)


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("aag 2 1 1 1 0\n4\n2 4\n2\ni0 go\n", "1:7", "no primary inputs, and this one has `go`"),
        (f"aag 2 1 1 1 0\n4\n{LATCH}2\ni0 clk\n", "1:7", "`delete -input`"),
        (f"aag 1 0 1 1 0 1\n{LATCH}2\n2\n", "1:15", "bad signals beside its outputs"),
        (f"aag 1 0 1 1 0 0 1\n{LATCH}2\n2\n", "1:17", "no constraints"),
        (f"aag 1 0 1 1 0 0 0 0 1\n{LATCH}2\n2\n", "1:21", "no fairness"),
        ("aag 0 0 0 1 0\n1\n", "1:9", "no latch"),
        (f"aag 1 0 1 2 0\n{LATCH}2\n3\no0 attention\no1 attention\n", "4:1", "two outputs"),
    ],
)
def test_errors_in_circuits(text, place, message):
    with pytest.raises(InputError, match=rf"(?s)m\.aag:{place}: .*{re.escape(message)}"):
        product_model("m.aag", text)


def test_outputs_as_abc_writes_them():
    usual = f"aag 1 0 1 2 0\n{LATCH}3\n2\no0 y\no1 attention\n"
    as_bad = f"aag 1 0 1 0 0 2\n{LATCH}3\n2\nb0 y\nb1 attention\n"
    assert product_model("m.aag", as_bad) == product_model("m.aag", usual)


@pytest.mark.parametrize("name", ["attention", '" attention "'])
def test_a_printed_predicate_named_attention_selects_no_rounds(name):
    program = verifier.parse(f"{name} :- !{name}\n", "bnl")
    circuit = verifier.translate(program, to="aag").model
    assert len(verifier.run(circuit, "0", rounds=3, as_program=True).outputs) == 4


def test_terminal_clauses_are_dashed_in_the_graph():
    dashed = re.findall(r"(v\d) -> (v\d) \[style=dashed", dot_text(product_model("m.sc", EXAMPLE)))
    assert sorted(dashed) == [("v0", "v2"), ("v1", "v2")]


@pytest.mark.parametrize("seed", range(60))
def test_what_is_read_runs_as_the_text_says(seed):
    name, text = boolean_forms.random_file(random.Random(f"reading {seed}"))
    read, meant = product_model(name, text), reference(name, text)
    assert read.input_names == meant.input_names
    assert sorted(read.printed_names) == sorted(meant.names[x] for x in meant.printed)
    for given in brute_force.start_inputs(meant):
        wanted = brute_force.outputs(meant, given)
        found = brute_force.quick_outputs(read, given, 8)
        assert found == [wanted[at] for at in range(8) if wanted[at]]

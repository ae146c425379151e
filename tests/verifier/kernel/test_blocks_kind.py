"""Certificates of programs with blocks, and forgeries of them."""

import copy
import json
import re

import pytest

import verifier
from fuzz.certificates import rejection

NETWORK = """\
system 2 1 2
a :- a
g :- relu(0.75*a + 0.25)
h :- relu(0.75*a + 0.25)
y :- 0.5*g - 1.5*h + y
g^0 = 0
h^0 = 0
y^0 = 0
print y
attention every 2 when y < a
"""


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    path = tmp_path_factory.mktemp("blocks") / "proof.cert"
    verifier.translate(verifier.parse(NETWORK, "nn"), to="bnl", blocks=True, certificate=path)
    assert verifier.recheck(path).proved
    return json.loads(path.read_text())


def test_it_has_a_plan_for_each_block_and_knows_equal_nodes(real):
    assert real["facts"]["kind"] == "blocks"
    assert set(real["facts"]["plans"]) == {"add", "mul", "select1", "compare1"}
    assert real["facts"]["equal"] == [[2, 1]]


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        (0, r"1.5\*h", "0.75*h", "a row does not always hold `y`"),
        (0, r"h\^0 = 0", "h^0 = 1", "`h` does not always equal `g`"),
        (0, "y < a", "y <= a", "print alike"),
        (0, "every 2", "every 3", "print alike"),
        (0, "print y", "print g", "print alike"),
        (1, r"mul\(0.5, g\)", "mul(0.5, a)", "a row does not always hold `y`"),
        (1, r"y\^0 = 0", "y^0 = 1", "a row does not always hold `y`"),
        (1, r"(?<=y\[number\] :- clock\[)\d+(\] & \w+ \| !clock\[)\d+", r"9\g<1>9", "hold `y`"),
        (1, r"(?<=from )\d+", "1", "print alike"),
        (1, r"clock\[0\] :- ", "clock[0] :- !a[1] & ", "a row does not always hold"),
        (1, r"(?s)(block add.*?result\[1\] :- )", r"\1!", "the lemma for `add`"),
        (1, r"(?s)(block mul.*?result\[1\] :- )", r"\1result[1] | ", "has a cycle"),
    ],
)
def test_a_changed_file_is_rejected(real, file, old, new, reason):
    forged = copy.deepcopy(real)
    text = forged["files"][file]["text"]
    forged["files"][file]["text"], count = re.subn(old, new, text, count=1)
    assert count and reason in rejection(forged)


def _step(operation, *operands):
    return {"operation": operation, "operands": list(operands)}


@pytest.mark.parametrize(
    ("field", "change", "reason"),
    [
        ("plans", lambda x: x | {"add": x["mul"], "mul": x["add"]}, "does not always hold"),
        ("plans", lambda x: x | {"add": {"steps": [_step("add", 0, 2)], "result": 2}}, "operand 2"),
        ("plans", lambda x: x | {"add": {"steps": [], "result": "0.7"}}, "no member"),
        ("plans", lambda x: x | {"add": x["compare1"]}, "the wrong width"),
        ("rows", lambda x: x[1:], "does not always hold"),
        ("rows", lambda x: [[node, row[1:]] for node, row in x], "predicates of a form"),
        ("equal", lambda x: [*x, [3, 1]], "does not always"),
        ("round", lambda x: x + 1, "out of order"),
        ("timing", lambda x: x | {"slots": []}, "print alike"),
        ("timing", lambda x: x | {"step": [x["step"][0] + 1, 1]}, "does not always hold"),
    ],
)
def test_a_forged_fact_is_rejected(real, field, change, reason):
    forged = real | {"facts": real["facts"] | {field: change(real["facts"][field])}}
    assert reason in rejection(forged)


def test_a_plan_for_a_vast_block_is_rejected_without_its_flat_copy():
    header = "block b{}(x[number]) -> y[number]\n"
    text = "system 1 1 2\n" + header.format(0) + f"y[number] :- {' & '.join('x' * 200)}\nend\n"
    for at in range(20):
        text += header.format(at + 1) + f"z = b{at}(x)\ny = b{at}(z)\nend\n"
    files = {"p.bnl": text + "a[number] :- a\nb = b20(a)\nprint b", "n.nn": "system 1 1 2\na :- a"}
    timing = {"start": [0, 0], "step": [1, 1], "early": [], "slots": []}
    facts = {"kind": "blocks", "plans": {"b20": {"steps": [], "result": 0}}, "timing": timing}
    forged = {
        "format": 2,
        "claim": {"command": "equiv"},
        "files": [{"name": name, "text": x} for name, x in files.items()],
        "facts": facts | {"derivations": {}, "round": 0, "rows": [], "equal": []},
    }
    assert "too large for a lemma" in rejection(forged)

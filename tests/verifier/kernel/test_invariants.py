"""The kind `invariant`: forged facts and changed models are rejected."""

import json

import pytest

import verifier
from fuzz.certificates import rejection
from support import counter

# A token goes round three latches, and it is bad if the first two have one.
RING = "aag 4 0 3 0 1 1\n2 6 1\n4 2 0\n6 4 0\n8\n8 2 4\n"
# A 1 moves along three latches, and it is bad when it reaches the last.
CHAIN = "aag 3 0 3 0 0 1\n2 1\n4 2\n6 4\n6\n"
# Two latches follow one input, and it is bad if only the first is set.
TWINS = "aag 4 1 2 0 1 1\n2\n4 2\n6 2\n8\n8 4 7\n"


def rules(*bodies):
    """Rules that print these formulas, in which Ln is a latch."""
    latches = sorted({x for body in bodies for x in body.replace("!", " ").split() if x[0] == "L"})
    lines = [f"{x} :- {x}" for x in latches]
    lines += [f"p{at} :- {body}\np{at}^0 = 0" for at, body in enumerate(bodies)]
    text = "\n".join([*lines, "print " + ", ".join(f"p{at}" for at in range(len(bodies)))])
    for name in latches:
        text = text.replace(name, f'"latch:{name[1:]}"')
    return text


def of_circuit(text, **facts):
    files = [{"name": "c.aag", "text": text}]
    facts = {"kind": "invariant", **facts}
    return rejection({"format": 2, "claim": {"command": "prove"}, "files": files, "facts": facts})


def test_an_invariant_must_hold_at_the_start_and_be_kept():
    one_token = rules("!L0 | !L2", "!L1 | !L2")
    assert of_circuit(RING, holds=one_token) is None
    assert "holds after any step" in of_circuit(RING)
    assert "holds in the first step" in of_circuit(CHAIN, holds=rules("false"))
    assert "holds after any step" in of_circuit(CHAIN, holds=rules("!L0", "!L1"))
    assert "holds in the first step" in of_circuit(RING.replace("6 4 0", "6 4 6"), holds=one_token)


@pytest.mark.parametrize("depth", range(1, 7))
def test_no_depth_of_induction_misses_a_bad_round(depth):
    assert "not true" in of_circuit(CHAIN, depth=depth)
    assert "not true" in of_circuit(CHAIN, merges=[{"pairs": rules("L2", "false"), "depth": depth}])
    assert (of_circuit(RING, depth=depth) is None) == (depth >= 3)


@pytest.mark.parametrize(
    "signals",
    [
        ("L2", "false"),
        ("L2", "L1", "L1", "L0", "L0", "false"),
        ("L2", "L1", "L1", "L2"),
        ("L2", "L1", "L2", "false"),
        ("L2", "!L2"),
        ("true", "false"),
        ("L2", "L2 & !L1"),
        ("L2",),
    ],
)
def test_a_forged_merge_is_rejected(signals):
    assert of_circuit(CHAIN, merges=[{"pairs": rules(*signals)}]) is not None


def test_a_merge_is_not_assumed_in_its_own_proof():
    merges = [{"pairs": rules("L0", "L1")}]
    assert of_circuit(TWINS, merges=merges) is None
    assert "merge 1 holds after" in of_circuit(TWINS.replace("6 2", "6 3"), merges=merges)
    assert "merge 1 holds in the first" in of_circuit(
        TWINS.replace("4 2\n", "4 2 1\n"), merges=merges
    )


def test_a_constraint_hides_only_what_follows_its_failure():
    chain = CHAIN.replace("0 0 1\n", "0 0 1 1\n")
    assert of_circuit(chain + "5\n", depth=3) is None
    late = "aag 4 0 4 0 0 1 1\n2 1\n4 2\n6 4\n8 6\n6\n9\n"
    assert "not true" in of_circuit(late, depth=5)


@pytest.mark.parametrize(
    "facts",
    [
        {"depth": 0},
        {"merges": [{"pairs": rules("L2", "false"), "depth": 0}]},
        {"holds": rules("L7")},
    ],
)
def test_facts_that_make_no_sense_are_rejected(facts):
    assert "not true" not in of_circuit(CHAIN, **facts)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["auto", "sat", "bdd"])
def test_a_safe_circuit_gets_a_certificate(engine, write, tmp_path):
    verifier.prove(write("ring.aag", RING), engine=engine, certificate=tmp_path / "c")
    result = verifier.recheck(tmp_path / "c")
    assert (result.verdict, result.changed) == ("proved", ())
    assert result.claim.endswith("ring.aag never has a bad signal")
    content = json.loads((tmp_path / "c").read_text())
    content["files"][0]["text"] = RING.replace("4 2 0", "4 2 1")
    assert "not true" in rejection(content)


@pytest.mark.slow
def test_a_binary_circuit_is_packed(write, tmp_path):
    path = write("twins.aig", b"aig 4 1 2 0 1 1\n2\n2\n8\n\x01\x03")
    verifier.prove(path, certificate=tmp_path / "c")
    content = json.loads((tmp_path / "c").read_text())
    assert (list(content["files"][0]), rejection(content)) == (["name", "packed"], None)
    assert content["facts"]["merges"]


def test_a_claim_on_a_program_keeps_its_assumption_and_its_rounds(write, tmp_path):
    text = counter(2) + "x :- x\ny :- x & c0\ny^0 = 0\nattention every 2 from 2\n"
    verifier.prove(write("p.bnl", text), assume="x", always="y", certificate=tmp_path / "c")
    content = json.loads((tmp_path / "c").read_text())
    assert rejection(content) is None
    assert "not true" in rejection(content | {"claim": {"command": "prove", "always": "y"}})
    assert "no input" in rejection(content | {"facts": content["facts"] | {"example": "0"}})
    for attention in ("every 3 from 0", "every 1 from 2", "every 2 from 1"):
        content["files"][0]["text"] = text.replace("every 2 from 2", attention)
        assert "not true" in rejection(content)


@pytest.mark.parametrize(
    "name, always, claim",
    [
        ("m.bnl", "true |\ny", r"m.bnl has 'true |\ny' in"),
        ("m.bnl", "true # ` and `y", "m.bnl has 'true # ` and `y' in"),
        ("m.bnl has `y`\x1b[8m.bnl", "true", r"'m.bnl has `y`\x1b[8m.bnl' has `true` in"),
    ],
)
def test_no_text_makes_a_claim_seem_stronger(name, always, claim, write):
    content = {"format": 2, "claim": {"command": "prove", "always": always}}
    content |= {"files": [{"name": name, "text": "y :- y"}], "facts": {"kind": "invariant"}}
    result = verifier.recheck(write("c", json.dumps(content)))
    assert (result.verdict, result.claim) == ("proved", f"{claim} every output round")


def test_a_list_of_values_that_hides_a_bad_one_is_rejected():
    def of_network(text):
        claim, files = {"command": "prove", "always": "y == 0"}, [{"name": "n.nn", "text": text}]
        facts = {"kind": "invariant", "values": {"y": ["0"]}, "depth": 2}
        return rejection({"format": 2, "claim": claim, "files": files, "facts": facts})

    assert of_network("system 1 1 2\nx :- x\ny :- 0*x\ny^0 = 0\n") is None
    assert "not true" in of_network("system 1 1 2\nx :- x\ny :- x\ny^0 = 0\n")
    assert "not true" in of_network("system 1 1 2\ny :- 0*y\n")


@pytest.mark.slow
@pytest.mark.parametrize("system, is_written", [("2 1 2", True), ("24 7 2", False)])
def test_a_proof_by_bounds_has_one_only_if_the_inputs_are_few(system, is_written, write, tmp_path):
    path = write("n.nn", f"system {system}\nx :- x\ny :- relu(0.5*x)\ny^0 = 0\n")
    result = verifier.prove(path, always="y >= 0", certificate=tmp_path / "c")
    assert (result.verdict, bool(result.certificate)) == ("proved", is_written)
    if is_written:
        assert verifier.recheck(tmp_path / "c").verdict == "proved"
    else:
        assert "floating-point bounds" in result.notes[-1]

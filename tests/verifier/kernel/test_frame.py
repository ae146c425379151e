"""The frame of format 2: named kinds, and packed files and facts."""

import base64
import json
import lzma

import pytest

import verifier
from fuzz.certificates import rejection
from support import CASES


def packed(text):
    return base64.b64encode(lzma.compress(text.encode())).decode()


@pytest.fixture
def content():
    stored = json.loads((CASES / "certificates" / "and.cert").read_text())
    stored["facts"]["kind"] = "induction"
    return stored | {"format": 2}


def test_packed_files_and_facts_open(content, write):
    content["files"][0]["packed"] = packed(content["files"][0].pop("text"))
    content["facts"] = packed(json.dumps(content["facts"]))
    assert verifier.recheck(write("c", json.dumps(content))).verdict == "proved"


@pytest.mark.parametrize(
    "file, reason",
    [
        ({}, "either `text` or `packed`"),
        ({"text": "a :- a", "packed": packed("a :- a")}, "either `text` or `packed`"),
        ({"packed": "?"}, "cannot be unpacked"),
        ({"packed": packed("a :- a")[:-8]}, "cut off"),
    ],
)
def test_a_damaged_copy_is_rejected(file, reason, content, write):
    content["files"][0] = {"name": "f.bnl"} | file
    assert reason in verifier.recheck(write("c", json.dumps(content))).reason


@pytest.mark.parametrize("kind", ["hearsay", 7, None, []])
def test_an_unknown_kind_is_rejected(kind, content, write):
    content["facts"]["kind"] = kind
    assert "do not prove" in verifier.recheck(write("c", json.dumps(content))).reason


@pytest.mark.slow
def test_a_large_file_is_packed_and_a_small_one_is_not(write, tmp_path):
    text = "a :- a\nattention fixpoint\n"
    for comments, fields in ((0, ["name", "text"]), (30_000, ["name", "packed"])):
        path = write("p.bnl", text + f"# {'filler ' * 9}\n" * comments)
        verifier.halting(path, certificate=tmp_path / "c")
        content = json.loads((tmp_path / "c").read_text())
        assert (list(content["files"][0]), content["format"]) == (fields, 2 if comments else 1)
        assert (tmp_path / "c").stat().st_size < 10_000
        result = verifier.recheck(tmp_path / "c")
        assert (result.verdict, result.changed) == ("proved", ())


def _certificate(claim, name, text, facts):
    return {"format": 2, "claim": claim, "files": [{"name": name, "text": text}], "facts": facts}


@pytest.mark.parametrize(
    "claim, facts",
    [
        ({"command": "prove", "ends_in": "false"}, {"kind": "unrolling", "cases": []}),
        ({"command": "attractors", "cycles": []}, {"kind": "unrolling", "cases": []}),
        ({"command": "fixed-points", "states": []}, {"kind": "fixed-points", "witnesses": []}),
    ],
)
def test_an_assumption_that_no_input_meets_is_rejected(claim, facts):
    claim = claim | {"assume": "(a | b) & !a & !b"}
    assert "nothing to prove" in rejection(_certificate(claim, "p.bnl", "a :- a\nb :- b", facts))


def test_an_assumption_that_no_operands_meet_is_rejected():
    ports = [str(2 * x) for x in range(1, 33)]
    text = "\n".join(["aag 32 32 0 16 0", *ports, *ports[:16], ""])
    claim = {"command": "unit", "operation": "add", "system": "float16", "rounding": "nearest"}
    claim |= {"latency": 0, "assume": "zero(a) & !zero(a)"}
    forged = _certificate(claim, "u.aag", text, {"kind": "unit", "cases": [{}]})
    assert "nothing to prove" in rejection(forged)


def test_a_name_of_several_words_adds_nothing_to_the_claim(write):
    name = "real.aag never has a bad signal, and other.aag"
    stored = _certificate({"command": "prove"}, name, "aag 0 0 0 1 0\n0\n", {"kind": "invariant"})
    assert verifier.recheck(write("c", json.dumps(stored))).claim.startswith(f"`{name}` never")


def test_a_binary_circuit_has_changed_if_any_byte_has(write, tmp_path):
    # The gate is the AND of the literal 14 and of the one so far below that: 4 or else 1.
    old, new = (f"aig 8 7 0 1 1\n16\n\x02{x}" for x in "\n\r")
    (path := tmp_path / "c.aig").write_bytes(new.encode())
    stored = _certificate({"command": "prove"}, str(path), old, {"kind": "invariant"})
    assert verifier.recheck(write("c", json.dumps(stored))).changed == (str(path),)


@pytest.mark.usefixtures("tiny_formats")
@pytest.mark.parametrize("path", sorted((CASES / "certificates_2").iterdir()), ids=lambda x: x.stem)
def test_a_stored_certificate_of_each_kind_is_still_accepted(path):
    """A derivation repeats the kernel's gates, so a change to those can spoil stored files."""
    assert rejection(json.loads(path.read_text())) is None

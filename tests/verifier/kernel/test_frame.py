"""The frame of format 2: named kinds, and packed files and facts."""

import base64
import json
import lzma

import pytest

import verifier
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

"""Bytes become the text that was saved, and outputs are written all or not at all."""

import os
import random
import stat
import sys

import pytest

from verifier.errors import InputError
from verifier.formats.files import check_outputs, decoded, write_all, write_atomically

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs pipes, links and modes")


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_several_outputs_are_written_and_nothing_else_is_left(tmp_path, write):
    long = "é" * 120
    write_all({str(write("old", "before")): "ü", str(tmp_path / long): b"\xff"})
    assert listing(tmp_path) == {"old": "ü".encode(), long: b"\xff"}


@pytest.mark.parametrize("name", ["x" * 300, "x" * 300 + "/y", "no/such", "old/x", "a\0", "", "d/"])
def test_a_name_that_cannot_be_written_is_bad_input_and_changes_nothing(tmp_path, write, name):
    old, bad = str(write("old", "before")), f"{tmp_path}/{name}"
    with pytest.raises(InputError, match="cannot be written"):
        check_outputs([old, bad], [])
    with pytest.raises(InputError, match="cannot be written"):
        write_all({old: "after", str(tmp_path / "new"): "after", bad: ""})
    assert listing(tmp_path) == {"old": b"before"}


@posix
def test_a_late_failure_restores_the_files_that_were_replaced(tmp_path, write):
    reader, writer = os.pipe()
    os.close(reader)
    outputs = [f"/dev/fd/{writer}", str(write("old", "before")), str(tmp_path / "new")]
    with pytest.raises(InputError, match="broken pipe"):
        write_all(dict.fromkeys(outputs, "after"))
    os.close(writer)
    assert listing(tmp_path) == {"old": b"before"}


@posix
def test_a_pipe_is_written_through_and_only_if_the_files_are(tmp_path):
    os.mkfifo(pipe := str(tmp_path / "pipe"))
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(InputError):
        write_all({pipe: "first", str(tmp_path / "no" / "such"): ""})
    check_outputs([pipe, pipe], [])
    write_atomically(pipe, "second")
    assert os.read(reader, 100) == b"second"
    assert stat.S_ISFIFO(os.stat(pipe).st_mode)
    os.close(reader)


@posix
def test_a_descriptor_of_a_regular_file_is_appended_to(tmp_path, write):
    with open(write("log", "before "), "ab") as log:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        write_atomically(str(tmp_path / "stdout"), "between ")
        log.write(b"after")
    assert (tmp_path / "log").read_text() == "before between after"


@posix
def test_links_and_permissions_survive(tmp_path, write):
    write("real", "before").chmod(0o640)
    for name, target in (("link", "real"), ("dangling", "made"), ("loop", "loop")):
        (tmp_path / name).symlink_to(target)
    write_all({str(tmp_path / "link"): "after", str(tmp_path / "dangling"): "new"})
    with pytest.raises(InputError, match="symbolic links"):
        write_atomically(str(tmp_path / "loop"), "")
    with pytest.raises(InputError, match="two outputs"):
        write_all({str(tmp_path / "link"): "1", str(tmp_path / "real"): "2"})
    assert all((tmp_path / name).is_symlink() for name in ("link", "dangling", "loop"))
    assert [(tmp_path / name).read_text() for name in ("real", "made")] == ["after", "new"]
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o640


TEXTS = [
    "",
    "a",
    "a, a",
    "a :- ¬a ∧ ⊤ ∨ (a → ⊥)",
    "# ген\na :- a",
    "é :- é",
    "# µ ± 5° ß\n",
    "a, “b” – €",
]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_is_read_as_it_was_saved_however_unlike_prose(encoding):
    rng = random.Random(0)
    for text in TEXTS + ["\n".join(rng.choices(TEXTS, k=rng.randint(2, 200))) for _ in range(100)]:
        data = text.encode(encoding, "replace")
        source = decoded("f", data)
        assert source.lines == data.decode(encoding).split("\n")
        assert bool(source.notes) == (encoding == "cp1252" and not data.isascii())


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_the_last_character_of_a_large_file_counts(encoding):
    lines = ["a" * 11_000_000, "€é"]
    assert decoded("f", "\n".join(lines).encode(encoding)).lines == lines


def test_a_comment_in_another_code_page_does_no_harm():
    source = decoded("f", "# 基因、\na :- a".encode("shift_jis"))
    assert (source.lines[1], source.notes) == ("a :- a", ["f is not UTF-8 and was read as Latin-1"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_damaged_unicode_is_located(encoding):
    with pytest.raises(InputError, match="f:2:3: these bytes are not UTF-"):
        decoded("f", "a\nbc".encode(encoding) + b"\xe9")

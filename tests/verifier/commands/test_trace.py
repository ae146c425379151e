"""`verify run --trace` on programs that hold numbers, and `--show`."""

import foreign
import verifier
from support import SPECS, cli, model

NETWORK = "system 2 1 2\na :- a\nh :- relu(0.5*a)\ny :- h + 0.25\nh^0 = 0\ny^0 = 0\nprint y"


def test_registers_are_numbers_and_the_wires_are_left_out(write, tmp_path):
    write("a.bnl", foreign.translate(model(NETWORK), "form", "counter"))
    text = cli("run", "a.bnl", "--input", "1", "--outputs", "3", "--trace", cwd=tmp_path).stdout
    header, *rows = (line.split() for line in text.splitlines())
    assert header[:4] == ["round", "a", "h", "y"]
    values = [tuple(row[1:4]) for row in rows if row and row[0].isdigit()]
    assert list(dict.fromkeys(values)) == [
        ("1", "0", "0"),
        ("1", "0.5", "0.25"),
        ("1", "0.5", "0.75"),
    ]
    assert "--show" in text
    assert len(text) < 1500


def test_show_takes_numbers_predicates_and_patterns(write, tmp_path):
    path = write("a.bnl", foreign.translate(model(NETWORK), "form", "counter"))
    text = cli("run", "a.bnl", "--input", "1", "--show", "h, tick,n[01]", cwd=tmp_path).stdout
    assert text.splitlines()[0].split() == ["round", "h", "tick", "n0", "n1", "output"]
    assert text.splitlines()[3].split() == ["2", "0", "0", "0", "1"]
    trace = verifier.run(path, "1", rounds=1, show=["n0", "h_0"]).trace
    assert trace == ({"h_0": 0, "n0": 0}, {"h_0": 0, "n0": 1})
    whole = verifier.run(path, "1", rounds=1, trace=True).trace
    assert len(whole[0]) == len(model(path.read_text(), ".bnl").names)


def test_an_unknown_name_is_refused():
    done = cli("run", SPECS / "neuron.nn", "--input", "1,1", "--show", "a,zz")
    assert (done.returncode, "zz" in done.stderr) == (2, True)

import random
from xml.etree import ElementTree

import graphviz
import pytest

import generators
import verifier
from support import CASES, SPECS, model
from verifier import InputError
from verifier.formats.files import Source
from verifier.formats.models import FORMATS, format_of, load, model_text, read_file
from verifier.formats.spec import read_specs


@pytest.mark.parametrize("seed", range(5))
def test_what_is_written_reads_back_the_same(seed):
    rng = random.Random(seed)
    for generate in [generators.program, generators.network] * 20:
        original = model(generate(rng))
        assert model(model_text(original)) == original


@pytest.mark.parametrize(
    ("text", "size", "depth"),
    [
        ("a :- a", 1, 0),
        ("a :- !!a", 3, 2),
        ("a :- a & a & a & a", 7, 2),
        ("a :- a & (a & (a & a))", 7, 3),
        ("a :- a | a | a | a | a & true", 11, 4),
        ("a :- a -> a -> a", 5, 2),
    ],
)
def test_size_and_depth(text, size, depth):
    assert (model(text).size, model(text).depth) == (size, depth)


def test_a_networks_measures():
    info = verifier.info(SPECS / "neuron.nn")
    assert (info.nodes, info.degree, info.piece_size, info.order) == (4, 2, 3, 2)
    assert (info.inputs, info.printed, info.system) == (("a", "b"), ("s", "t"), (2, 1, 10))


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("a :- ¬a ∧ ⊤ ∨ ~a && 0 || ⊥.", "a :- !a & true | !a & false | false"),
        ("a :- !a & a | a -> a -> a", "a :- (((!a) & a) | a) -> (a -> a)"),
        ("a :-\n  a & # why\n\n  (a\n | a);", "a :- a & (a | a)"),
        (
            "PRINT a,\nAttention EVERY 2 From 1\na :- TRUE\na^0 = False",
            "a :- 1\na^0 = 0\nattention every 2 from 1",
        ),
        (
            "print :- system\nsystem :- print\nprint^0 = 1\nprint print",
            '"print" :- system\nsystem :- print\n"print"^0 = 1\nprint "print"',
        ),
        ('“p # 53” :- "p # 53"', '"p # 53" :- "p # 53"'),
        ("कि :- cafe\u0301\ncafé :- कि", "कि :- café\ncafé :- कि"),
        ("a :- b\nb :- a\nprint a\nprint b", "a :- b\nb :- a"),
        ("a :- a\nattention rounds 7, 0, 7", "a :- a\nattention rounds 0, 7"),
        (
            "system 2, 1, 10\na :- RELU(−1.5e−1*a + -2 – a)",
            "system 2 1 10\na :- relu(-0.15*a - 1*a - 2)",
        ),
        (
            "system 2 1 10\na :- +a + 1/4\na^0 = 1.",
            "system 2 1 10\na :- identity(a + 0.25)\na^0 = 1",
        ),
        (
            "system 2 1 10\na :- a\nattention when !a>-1 | 1<a & 1",
            "system 2 1 10\na :- a\nattention when !(a > -1) | (1 < a) & true",
        ),
    ],
)
def test_spellings(written, plain):
    assert model(written) == model(plain)
    assert model(model_text(model(written))) == model(plain)


@pytest.mark.parametrize("name", ["neuron.nn", "blinker.bnl", "../tests/cases/const.bnet"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t").rstrip(),
        lambda text: text.replace(" ", "\xa0").replace("-", "−"),
        lambda text: ("# café\n" + text).encode("cp1252"),
    ],
)
def test_files_as_people_save_them(write, name, save):
    path = SPECS / name
    assert load(str(write(path.name.upper(), save(path.read_text()))), []) == load(str(path), [])


NETWORK = "system 2 1 10\n"


@pytest.mark.parametrize(
    ("extension", "text", "line", "column", "message"),
    [
        (".bnl", "GATA3 :- !Gata3", 1, 11, "`Gata3` has no rule; did you mean `GATA3`?"),
        (".bnl", "# nothing\n", 1, 1, "has no rule"),
        (".bnl", "a :- a\nprint b", 2, 7, "`b` has no rule"),
        (".bnl", "a :- a\na :- a", 2, 1, "on line 1 and line 2"),
        (".bnl", "a :- (a &\n  (a | a)\nb :- a", 1, 6, "never closed"),
        (".bnl", "a :- a)", 1, 7, "closes nothing"),
        (".bnl", "a :- a &\nb :- a", 1, 8, "nothing follows"),
        (".bnl", "a :- a &\n  a a", 2, 5, "expected `&`"),
        (".bnl", "a :- a\n  & a", 2, 3, "end it with the operator"),
        (".bnl", "a :- a and a", 1, 8, "write `&` for `and`"),
        (".bnl", "a :- a, a", 1, 7, "a line of its own"),
        (".bnl", "a :- ()", 1, 7, "expected a name"),
        (".bnl", "a :- 2", 1, 6, "expected a name"),
        (".bnl", "a :- 4EBP", 1, 6, "needs quotes"),
        (".bnl", 'a :- "a', 1, 6, "not closed"),
        (".bnl", "a :- a ⊕ a", 1, 8, "found `⊕`"),
        (".bnl", "true :- 1", 1, 1, "only in quotes"),
        (".bnl", "a = a", 1, 3, "expected `:-`"),
        (".bnl", "a :- a\na^1 = 0", 2, 3, "NAME^0"),
        (".bnl", "a :- a\na^0 = 2", 2, 7, "expected `true`"),
        (".bnl", "a :- a\na^0 = 1\na^0 = 1", 3, 1, "given twice"),
        (".bnl", "a :- a\natention always", 2, 1, "did you mean `attention`"),
        (".bnl", "a :- a\nattention always\nattention fixpoint", 3, 1, "on line 2"),
        (".bnl", "a :- a\nattention every 0", 2, 17, "at least 1"),
        (".bnl", "a :- a\nattention fixpoint when a", 2, 20, "expected the end"),
        (".bnl", "a :- a\nattention rounds 1" + "0" * 5000, 2, 18, "limit"),
        (".bnl", "a :- a\nprint a,\n a", 3, 3, "expected `:-`"),
        (".bnl", "a :- a\nsum pairwise", 2, 1, "network's file"),
        (".bnl", "a :- a\nsystem 1 1 2", 2, 1, "6 bits"),
        (".bnl", "a :- a\nraw 3 2", 2, 1, "needs a `system`"),
        (".nn", "a :- a", 1, 1, "needs a line `system"),
        (".nn", "system 1000000 1000000 10\na :- a", 1, 8, "limit"),
        (".nn", "system 2 1 1\na :- a", 1, 8, "BASE ≥ 2"),
        (".nn", NETWORK + "a :- 1e999999999*a", 2, 6, "limit"),
        (".nn", NETWORK + "activation f(x) = x^1000000\na :- a", 2, 21, "limit of 64"),
        (".nn", NETWORK + "a :- 1/0*a", 2, 6, "divide by zero"),
        (".nn", NETWORK + "a :- 0,5*a", 2, 7, "with a point"),
        (".nn", NETWORK + "a :- 1 + a + 2", 2, 14, "one bias"),
        (".nn", NETWORK + "a :- a*2", 2, 7, "NUMBER*NAME"),
        (".nn", NETWORK + "a :- 2 a", 2, 8, "NUMBER*NAME"),
        (".nn", NETWORK + "a :- rleu(a)", 2, 6, "did you mean `relu`"),
        (".nn", NETWORK + "a :- relu(relu(a))", 2, 15, "no brackets"),
        (".nn", NETWORK + "a :- __import__('os')", 2, 17, "expected a name"),
        (".nn", NETWORK + "activation ReLU(x) = x\na :- a", 2, 12, "built in"),
        (".nn", NETWORK + "activation f(x) = y\na :- a", 2, 19, "expected `x`"),
        (".nn", NETWORK + "activation f(x) = 0 if x < 0\na :- a", 2, 29, "otherwise"),
        (".nn", NETWORK + "a :- a\nattention when a", 3, 17, "a comparison"),
        (".bnet", "targets, factors, probabilities\na, a, 0.5", 2, 7, "probabilistic"),
        (".bnet", "a, a[-1]", 1, 5, "time delays"),
        (".bnet", "a = a", 1, 3, "NAME, FORMULA"),
    ],
)
def test_bad_input_is_located(extension, text, line, column, message):
    with pytest.raises(InputError) as caught:
        model(text, extension)
    assert message in caught.value.message
    assert (caught.value.line, caught.value.column) == (line, column)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["neuron.nn", "once.bnl", "../tests/cases/const.bnet"])
def test_damaged_text_gives_a_model_or_a_located_error(name):
    rng, path = random.Random(0), SPECS / name
    original = "".join(x for x in path.read_text().splitlines(True) if not x.startswith("#"))
    refused = 0
    for _ in range(1500):
        text = original
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            noise = rng.choice([*'()"“,.;^=*/#!&-<0\n\0 ²٣é−', "", ":-", "->", "1e", "when"])
            text = text[:at] + noise + text[at + rng.choice([0, 1, 1, 6]) :]
        try:
            model(text, path.suffix)
        except InputError as error:
            refused += 1
            assert 1 <= error.column <= len(text.split("\n")[error.line - 1]) + 1
    assert refused > 500


def test_a_duplicate_bnet_rule_names_both_lines():
    with pytest.raises(InputError, match="`a` has two rules, on line 2 and line 4"):
        verifier.info(CASES / "dup.bnet")


def test_bnet_variables_without_a_rule_come_last_and_keep_their_value():
    program = model("Targets,Factors\nb, z & 4E.1\na, !y | 1", ".bnet")
    expected = 'b :- z & "4E.1"\na :- !y | 1\nz :- z\n"4E.1" :- "4E.1"\ny :- y'
    assert program == model(expected)


@pytest.mark.slow
@pytest.mark.parametrize("opening", ["(a & ", "!(", "(b -> ", "!(a | !b & "])
def test_nesting_is_not_limited_by_the_stack(opening):
    program = model(f"a :- {opening * 100_000}b{')' * 100_000}\nb :- b")
    assert program.depth >= 100_000
    assert program.fire(0, [1, 1]) == (opening != "!(a | !b & ")
    assert model(model_text(program)) == program


def test_names_stay_text_in_a_graph(write, tmp_path, monkeypatch):
    path = write("odd.bnl", '"<b>\\" :- "a:&lt;"\n"a:&lt;" :- 1')
    verifier.info(path, graph=tmp_path / "odd.dot")
    dot = (tmp_path / "odd.dot").read_text()
    assert 'label="<b>\\\\"' in dot
    assert 'label="a:&amp;lt;"' in dot
    assert "v1 -> v0" in dot

    def missing(*_, **__):
        raise graphviz.ExecutableNotFound(["dot"])

    monkeypatch.setattr(graphviz, "pipe_string", missing)
    assert "not installed" in verifier.info(path, graph=tmp_path / "odd.svg").notes[0]
    assert set(ElementTree.parse(tmp_path / "odd.svg").getroot().itertext()) == {"<b>\\", "a:&lt;"}


def test_a_tiny_circuit_cannot_claim_a_million_inputs(write):
    with pytest.raises(InputError, match="unused inputs are past the limit") as caught:
        verifier.prove(CASES / "many_inputs.aig")
    assert (caught.value.line, caught.value.column) == (1, 13)
    named = "".join(f"i{at} x{at}\n" for at in range(0, 60_000, 10))
    assert len(verifier.info(write("a.aig", f"aig 60000 60000 0 1 0\n2\n{named}")).inputs) == 60_000


def test_every_format_is_read_through_the_table():
    files = [SPECS / "and.bnl", SPECS / "and.nn", SPECS / "toggle.bnet", SPECS / "parity.sc"]
    files += [
        CASES / "threshold.sbml",
        CASES / "toggle.aeon",
        CASES / "toggle.booleannet",
        CASES / "relu.onnx",
        SPECS / "arbiter.aag",
    ]
    assert [format_of(str(path)) for path in files] == list(FORMATS)
    kinds = [type(read_file(str(path), [])).__name__ for path in files]
    assert kinds[:4] == ["Program", "Network", "Program", "ScProgram"]
    assert kinds[4:] == [*["Program"] * 3, "Network", "Sequential"]


@pytest.mark.parametrize("extension", [".onnx", ".aag"])
def test_text_from_a_certificate_never_reaches_an_untrusted_reader(extension):
    with pytest.raises(InputError, match="cannot be read from a copy of its text"):
        model("aag 0 0 0 0 0", extension)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("timeout = true", "`timeout` is a number of seconds above 0"),
        ("timeout = nan", "`timeout` is a number"),
        ("timeout = 1" + "0" * 400, "`timeout` is a number"),
        ("name = 3", "`name` is text"),
        ('run = "a\\u0000"', "`run` is a command line"),
        ("result = { day = 2020-01-01 }", "`result` is a table of JSON fields"),
        ("timout = 1", "unknown key `timout`; did you mean `timeout`?"),
        ('"x` - at `$.name" = 1', "unknown key `x` - at `$.name`"),
    ],
)
def test_a_bad_entry_of_a_spec_is_located(entry, message):
    with pytest.raises(InputError) as caught:
        read_specs(Source.of_text("s.toml", f'[[check]]\nrun = "a"\n[[check]]\n{entry}'))
    assert (caught.value.line, caught.value.message[: len(message)]) == (4, message)

"""The HTML reports, in a real browser, and the waveforms."""

import io
import os
import random
import shutil

import pytest
from vcd.reader import TokenKind, tokenize

import verifier
from pairs import KINDS, random_pair, written
from support import SPECS, held

CHROMIUM = shutil.which(os.environ.get("CHROMIUM", "chromium"))
HOSTILE = "<img src=x onerror=alert(1)></main><script>alert(2)</script>&amp;"
NETWORK = "system 3 2 2\na :- a\ny :- relu(0.75*a + 0.5*y)\ny^0 = 0\nprint y\n"


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def opened(browser, out):
    """Opens the report, which must fetch nothing, run nothing and fit the window."""
    page, events = browser.new_page(viewport={"width": 1100, "height": 800}), []
    for event in ("request", "dialog", "pageerror", "console"):
        page.on(event, lambda each: events.append(getattr(each, "url", each)))

    def open_report():
        page.goto(out.as_uri())
        assert events == [out.as_uri()]
        assert page.locator("script, img, iframe").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 1100
        return page

    yield open_report
    page.close()


def cells(page, selector):
    return [row.locator("th, td").all_inner_texts() for row in page.locator(selector).all()]


@pytest.mark.slow
def test_a_refutation(out, opened):
    verifier.equiv(SPECS / "and.bnl", SPECS / "and_saturated.nn", report=out)
    page = opened()
    assert page.inner_text("h1").startswith("REFUTED")
    assert page.inner_text(".input") == "a = 1, b = 1"
    assert cells(page, ".first-difference") == [["0", "1", "1", "1", "0.5", "← first difference"]]
    assert "1 + 1 = 2 became 1.5" in page.inner_text(".cause")
    assert page.locator(".slice .wrong text").all_text_contents() == ["y = 1", "y = 0.5"]
    assert "and_saturated.nn --input a=1,b=1" in page.inner_text(".replay")


@pytest.mark.slow
def test_one_hot_bits_are_numbers_and_outputs_are_aligned(out, opened, write, tmp_path):
    verifier.translate(write("n.nn", NETWORK), tmp_path / "p.bnl", prove=False)
    other = write("m.nn", NETWORK.replace("0.5*y", "0.625*y"))
    example = verifier.equiv(tmp_path / "p.bnl", other, report=out).counterexample
    *before, last = cells(opened(), ".outputs tr")[2:]
    assert len(before) == example.index > 0
    assert all(row[2] == row[4] and row[0] == row[3] for row in before)
    expected = [example.left.round, *example.left.value, example.right.round, *example.right.value]
    assert list(map(float, last[1:5])) == expected


@pytest.mark.slow
def test_a_side_that_falls_silent(out, opened, write):
    verifier.equiv(write("a.bnl", "x :- x"), write("b.bnl", "x :- x\nattention when x"), report=out)
    assert "never comes" in opened().inner_text(".first-difference")


@pytest.mark.slow
def test_attractors(out, opened):
    verifier.attractors(SPECS / "three_rules.bnl", basins=True, report=out)
    page = opened()
    assert cells(page, ".heat tr")[2:] == [list("X00011"), list("Y10110"), list("Z01111")]
    assert [row[3] for row in cells(page, ".basins tr")[1:]] == ["25%", "75%"]
    colours = page.eval_on_selector_all(
        ".heat td", "all => all.map(x => getComputedStyle(x).background)"
    )
    assert len(set(colours)) == 2


@pytest.mark.slow
@pytest.mark.parametrize("command", ["equiv", "attractors", "fixed_points", "halting", "check"])
def test_names_stay_text(command, out, opened, write):
    left = write("left.bnl", f'"{HOSTILE}" :- "{HOSTILE}"\nattention every 2')
    right = write("right.bnl", f'"{HOSTILE}" :- !"{HOSTILE}"')
    spec = write("s.toml", f'[[check]]\nname = "{HOSTILE}"\nrun = "equiv left.bnl right.bnl"\n')
    files = {"equiv": [left, right], "check": [spec]}.get(command, [left])
    getattr(verifier, command)(*files, report=out)
    assert HOSTILE in opened().inner_text("main")


@pytest.mark.slow
def test_the_index_of_a_spec_file(out, opened, write):
    runs = [
        f"equiv {SPECS / 'and.bnl'} {SPECS / x}" for x in ("and.nn", "and_saturated.nn", "no.nn")
    ]
    verifier.check(write("s.toml", "".join(f"[[check]]\nrun = '{x}'\n" for x in runs)), report=out)
    page = opened()
    assert [row[0] for row in cells(page, ".list tr")[1:]] == ["ok", "FAILED", "ERROR"]
    page.locator(".list a").nth(1).click()
    assert page.locator(":target .first-difference").count() == 1


@pytest.mark.slow
def test_the_page_does_not_grow_with_the_program(out, write):
    wide = " | ".join(f"x{at}" for at in range(5000))
    texts = [held(5000) + f"y :- {body}\ny^0 = 0\nprint y" for body in (wide, "true")]
    assert verifier.equiv(*written(texts, write), report=out).verdict == "refuted"
    assert len(out.read_text().replace("0", "")) < 40_000


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_every_verdict_has_a_page(kind, seed, out, write):
    paths = written(random_pair(kind, random.Random(f"reports {kind} {seed}")), write)
    result = verifier.equiv(*paths, report=out, vcd=out.with_suffix(".vcd"))
    refuted = result.verdict == "refuted"
    assert (
        ('class="first-difference"' in out.read_text())
        == refuted
        == out.with_suffix(".vcd").exists()
    )


@pytest.mark.slow
def test_other_commands_have_a_page(out, tmp_path):
    verifier.arith("add", system="2,1,2", emit=tmp_path / "add.bnl", certificate=tmp_path / "c")
    for call, words in (
        (
            lambda: verifier.arith("mul", program=tmp_path / "add.bnl", report=out),
            "What leads to it",
        ),
        (lambda: verifier.transient(SPECS / "blinker.bnl", report=out), "The last rounds"),
        (lambda: verifier.translate(SPECS / "and.bnl", tmp_path / "a.nn", report=out), "a.nn, "),
        (lambda: verifier.recheck(tmp_path / "c", report=out), "ACCEPTED"),
        (lambda: verifier.attractors(SPECS / "iris.nn", timeout=0.05, report=out), "UNKNOWN"),
    ):
        call()
        assert words in out.read_text()


def waves(path):
    """By scope and name, the value from each time on."""
    names, found, scope, time = {}, {}, None, 0
    for token in tokenize(io.BytesIO(path.read_bytes())):
        if token.kind is TokenKind.SCOPE:
            scope = token.scope.ident
        elif token.kind is TokenKind.VAR:
            names[token.var.id_code] = f"{scope}.{token.var.reference}"
        elif token.kind is TokenKind.CHANGE_TIME:
            time = token.time_change
        elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_REAL):
            found.setdefault(names[token.data.id_code], {})[time] = token.data.value
    return found


def test_waveforms(write, tmp_path):
    path = tmp_path / "run.vcd"
    verifier.equiv(SPECS / "and.bnl", SPECS / "and_saturated.nn", vcd=path)
    found = waves(path)
    assert (found["left.y"], found["right.y"]) == ({0: "0", 1: "1"}, {0: 0, 1: 0.5})
    assert found["left.output_round"] == {0: "0", 1: "1"}

    verifier.run(
        write("n.bnl", '"a b" :- !"a b"\na_b :- a_b\n"$end" :- a_b'), "010", rounds=2, vcd=path
    )
    assert waves(path)["run.a_b"] == {0: "0", 1: "1", 2: "0"}
    assert waves(path).keys() == {"run.a_b", "run.a_b_", "run._end", "run.output_round"}

    verifier.translate(write("n.nn", NETWORK), tmp_path / "p.bnl", prove=False)
    verifier.run(tmp_path / "p.bnl", "1", outputs=3, vcd=path)
    assert list(waves(path)["run.y"].values()) == [0, 0.75, 1]

"""The examples of the README and the docs run, and print what the page shows."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support import CASES, ENVIRONMENT, ROOT, SPECS, cli, model

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")
_EXAMPLE = re.compile(r"(?m)^(?:\$ )?verify .*(?:\n(?!\$ ).*)*")
# Times, the engine that won, and what depends on the processor's arithmetic in training.
_VARYING = re.compile(r"(?<=method   ).*|\d+\.\d+ s\b|\d+\.\d{4}|KL = [\d.]+|[\d.]+%")


def check_output(shown, printed):
    lines = _VARYING.sub("~", shown).strip().split("\n")
    pattern = "".join("(?:.*\n)*" if x.strip() == "..." else re.escape(x) + "\n" for x in lines)
    assert re.fullmatch(pattern, _VARYING.sub("~", printed).strip() + "\n"), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [x for x in PAGES if _EXAMPLE.search(x.read_text())], ids=lambda page: page.name
)
def test_examples(page, tmp_path):
    shutil.copytree(SPECS, tmp_path / "specs")
    shutil.copy(CASES / "relu.onnx", tmp_path / "model.onnx")
    cli("translate", "model.onnx", "-o", "half.nn", "--system", "float16", cwd=tmp_path)
    for language, block in _BLOCK.findall(page.read_text()):
        if language == "toml":
            (tmp_path / "proofs.toml").write_text(block)
        if language == "python":
            calls = "".join(f"{name}()\n" for name in re.findall(r"def (test_\w+)", block))
            command = [sys.executable, "-c", block + calls]
            subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, check=True)
        for example in _EXAMPLE.findall(block) if language == "console" else ():
            line, _, shown = example.partition("\n")
            check_output(shown, cli(*shlex.split(line)[2:], cwd=tmp_path).stdout)
        # The example of a cluster needs one, and the tests of spec files start their own.
        for line in block.splitlines() if language == "sh" and "dask" not in block else ():
            if line.startswith("verify "):
                done = cli(*shlex.split(line, comments=True)[1:], cwd=tmp_path)
                assert done.returncode == 0, done.stdout + done.stderr


def test_the_models_in_the_page_of_formats():
    blocks = _BLOCK.findall((ROOT / "docs" / "formats.md").read_text())
    models = (model(text, x and f".{x}") for x, text in blocks if not text.startswith("error"))
    assert [len(each.names) for each in models] == [3, 4, 3]

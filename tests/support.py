"""Paths and small conveniences that many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

from verifier.formats.files import Source
from verifier.formats.models import parse

ROOT = Path(__file__).resolve().parent.parent
SPECS = ROOT / "specs"
CASES = ROOT / "tests" / "cases"
COMMAND = [sys.executable, "-m", "verifier"]
_PATH = [ROOT, ROOT / "encodings", *filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, _PATH))}


def model(text, extension=None):
    extension = extension or (".nn" if text.startswith("system") else ".bnl")
    return parse(Source.of_text(f"test{extension}", text), [])


def cli(*arguments, cwd=SPECS):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, encoding="utf-8")


def cli_json(*arguments, cwd=SPECS):
    done = cli(*arguments, "--json", cwd=cwd)
    return done.returncode, json.loads(done.stdout)


def xor(a, b):
    return f"({a} & !({b}) | !{a} & ({b}))"


def counter(bits, name="c"):
    """Rules and initial values of a binary counter that starts at 0; bit 0 is the lowest."""
    lines = []
    for bit in range(bits):
        carry = " & ".join(f"{name}{lower}" for lower in range(bit)) or "true"
        lines += [f"{name}{bit} :- {xor(f'{name}{bit}', carry)}", f"{name}{bit}^0 = 0"]
    return "\n".join(lines) + "\n"


def held(count, name="x"):
    return "".join(f"{name}{index} :- {name}{index}\n" for index in range(count))


def conjunction(count, name):
    return " & ".join(f"{name}{index}" for index in range(count))

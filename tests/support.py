"""Paths and small conveniences that many tests share."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from bnlogic.numbers.ieee import FORMATS
from verifier.formats.files import Source
from verifier.formats.models import parse
from verifier.runtime.hosting import delegate
from verifier.runtime.limits import Limits
from verifier.runtime.supervisor import Order, Surroundings

ROOT = Path(__file__).resolve().parent.parent
SPECS = ROOT / "specs"
CASES = ROOT / "tests" / "cases"
COMMAND = [sys.executable, "-m", "verifier"]
_PATH = [ROOT, ROOT / "encodings", *filter(None, os.getenv("PYTHONPATH", "").split(os.pathsep))]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, _PATH))}


def model(text, extension=None):
    extension = extension or (".nn" if text.startswith("system") else ".bnl")
    return parse(Source.of_text(f"test{extension}", text), [])


def with_formats(formats, work, channel):
    """Does a check's work, in its own process, with further IEEE formats."""
    FORMATS.update(formats)
    return work(channel)


def cli(*arguments, cwd=SPECS):
    """Runs `verify` in a process of its own. That is forked from a supervisor, which spares it the
    imports. A test of how the command starts or ends runs COMMAND instead.
    """
    arguments = list(map(str, arguments))
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdout", "stderr")]
        work = partial(_main, arguments, os.path.abspath(cwd), ENVIRONMENT, streams)
        reply = delegate(Order(work, None, Limits(None, None)))
        assert reply.interruption is None, reply.interruption
        printed = (path.read_text(encoding="utf-8") for path in streams)
        return subprocess.CompletedProcess(arguments, reply.result, *printed)


def _main(arguments, folder, environment, streams, _):
    """The exit status of the entry point, in what a new interpreter would give it."""
    from verifier.cli.main import main

    Surroundings(folder, environment, []).enter()
    for descriptor, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["verify", *arguments]
    sys.set_int_max_str_digits(sys.int_info.default_max_str_digits)
    try:
        main()
    except SystemExit as ending:
        sys.stdout.flush()
        return int(ending.code)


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

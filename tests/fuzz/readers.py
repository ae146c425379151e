"""One numbered trial of the readers: a good file is damaged, and only a located error may come."""

import random
import re
import tempfile
import traceback
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

import boolean_forms
import generators
import hierarchies
from bnlogic.models.simulator import Run
from bnlogic.translate.boolean_forms import as_program
from fuzz.trials import OutOfTime, processor_time
from support import CASES, SPECS, model
from verifier import InputError
from verifier.errors import Rejected
from verifier.formats import abnet_model, certificate, spec
from verifier.formats.aiger import read_aiger
from verifier.formats.aiger_writer import aiger_bytes
from verifier.formats.arguments.conditions import read_condition
from verifier.formats.arguments.fixing import fixed_models
from verifier.formats.arguments.inputs import read_input
from verifier.formats.arguments.reading import Reading
from verifier.formats.files import read_source
from verifier.formats.models import model_text
from verifier.formats.tables.examples import read_sheet, training_examples
from verifier.formats.vnnlib import read_vnnlib

_SECONDS = 10
_ODD = [
    *"()[]{}<>\"',;:=#!&|^*/+-.\\\0\t\r\n 0 1", "", ":-", "^0", "-1", "1e999", "1e-999",
    "1/0", "nan", "inf", "-0", "²", "٣", "é", "\u2028", "\ufeff", "1_0", "null", "true",
    "9" * 30, "9" * 5000, "(" * 2000, "[" * 2000, "!" * 2000, "4294967296",
]  # fmt: skip
_WRITTEN_AS = {"Program": ".bnl", "ScProgram": ".sc", "Network": ".nn"}
_TOKEN = re.compile(rb"[A-Za-z_]\w*|[0-9.]+|.", re.DOTALL)


@cache
def _loaded(path):
    return Reading().load([str(path)], [])[0]


def _model(path):
    (found,) = Reading().load([path], [])
    text = model_text(found)
    assert model_text(model(text, _WRITTEN_AS[type(found).__name__])) == text
    Run(found, [0] * len(found.inputs)).step()


def _self_feeding(path):
    (found,) = Reading().load([path], [])
    Run(found, [0] * len(found.inputs)).step()
    model(model_text(as_program(found).program), ".bnl")


def _circuit(path):
    data = aiger_bytes(read_aiger(path, Path(path).read_bytes(), []))
    assert aiger_bytes(read_aiger(path, data, [])) == data


def _certificate(path):
    # Damage that leaves it a certificate is a refutation, and no bad input.
    with suppress(Rejected):
        certificate.read_certificate(path, Path(path).read_bytes())


def _flag(read):
    return lambda path: read(_loaded(SPECS / "neuron.nn"), Path(path).read_text(errors="replace"))


def _some(pattern):
    files = sorted([*SPECS.glob(pattern), *CASES.rglob(pattern)])
    return [data for file in files if len(data := file.read_bytes()) < 20_000]


@cache
def _readers():
    """By extension: the reader, some good files, and what an error must have for its place."""
    rng = random.Random(0)

    def made(generator):
        return [generator(rng).encode() for _ in range(10)]

    circuits = made(generators.aiger)
    return {
        "bnl": (_model, _some("*.bnl") + made(generators.program), "line"),
        "blocks.bnl": (
            _model,
            _some("*_blocks.bnl") + made(lambda rng: hierarchies.program(rng)[0]),
            "line",
        ),
        "nn": (_model, _some("*.nn") + made(generators.network), "line"),
        "sc": (_model, _some("*.sc") + made(boolean_forms.sc_program), "line"),
        "self-feeding.aag": (_self_feeding, made(boolean_forms.circuit), "line"),
        "bnet": (_model, _some("*.bnet"), "line"),
        "sbml": (_model, _some("*.sbml"), "line"),
        "aeon": (_model, _some("*.aeon"), "line"),
        "booleannet": (_model, _some("*.booleannet"), "line"),
        "onnx": (_model, _some("*.onnx"), "file"),
        "aag": (_circuit, _some("*.aag") + circuits, "line"),
        "aig": (_circuit, [aiger_bytes(read_aiger("c.aag", x, [])) for x in circuits], "line"),
        "vnnlib": (
            lambda path: read_vnnlib(read_source(path), _loaded(CASES / "relu.onnx")),
            _some("*.vnnlib"),
            "file",
        ),
        "toml": (lambda path: spec.read_specs(read_source(path)), _some("*.toml"), "file"),
        "cert": (_certificate, _some("*.cert"), "file"),
        "json": (abnet_model.read_model, _some("*.json"), "file"),
        "csv": (
            lambda path: training_examples(read_sheet(path, []), None, None, None, []),
            [b"\n".join((SPECS / "band.csv").read_bytes().splitlines()[:12])],
            "file",
        ),
        "input": (
            _flag(lambda x, text: read_input(x, text, [])),
            [b"a=-2,b=1/3", b"1,.5"],
            "message",
        ),
        "fix": (_flag(lambda x, text: fixed_models([x], text, [])), [b"a=1,b=-0.9"], "message"),
        "always": (
            _flag(lambda x, text: read_condition("--always", text, x, {"a": 0, "b": 1})),
            [b"a <= b & !(b > -1e2) -> a != 1/3"],
            "column",
        ),
    }


def damaged(data, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        parts = data.splitlines(keepends=True) if rng.random() < 0.2 else _TOKEN.findall(data)
        at, odd = rng.randrange(len(parts) + 1), rng.choice(_ODD).encode()
        other, end = rng.choice(parts or [b""]), at + rng.choice([0, 1, 1, 1, 1, 3, len(parts)])
        new = rng.choice([b"", odd, odd, odd, other, other, rng.randbytes(1)])
        data = b"".join([*parts[:at], new, *parts[end:]])
    return data


def trial(number, folder):
    rng = random.Random(f"reader {number}")
    kind = rng.choice(list(_readers()))
    read, examples, place = _readers()[kind]
    data = damaged(rng.choice(examples), rng)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, f"damaged.{kind}")).write_bytes(data)
        try:
            with processor_time(_SECONDS):
                read(str(path))
            return Counter({f"{kind}: read": 1})
        except (Exception, OutOfTime) as error:
            if isinstance(error, InputError) and getattr(error, place):
                return Counter({f"{kind}: refused": 1})
            (folder := folder / f"reader-{number}").mkdir(parents=True, exist_ok=True)
            (folder / path.name).write_bytes(data)
            (folder / "error.txt").write_text(traceback.format_exc(), errors="replace")
            return Counter({f"{kind}: FAILED with {type(error).__name__}": 1})

"""How the time to read a file grows with its size."""

import random
import sys

import numpy as np
from harness import measure, verify
from networks import dense
from onnx import TensorProto, helper, numpy_helper

from verifier.formats.aiger import read_aiger
from verifier.formats.aiger_writer import aiger_bytes

_SBML = """<sbml xmlns="http://www.sbml.org/sbml/level3/version1/core" level="3" version="1"
xmlns:q="http://www.sbml.org/sbml/level3/version1/qual/version1" q:required="true"><model>
<q:listOfQualitativeSpecies>{}</q:listOfQualitativeSpecies>
<q:listOfTransitions>{}</q:listOfTransitions></model></sbml>"""
_SPECIES = '<q:qualitativeSpecies q:id="v{}" q:compartment="c" q:constant="false"/>\n'
_TRANSITION = """<q:transition>
<q:listOfOutputs>
<q:output q:qualitativeSpecies="v{}" q:transitionEffect="assignmentLevel"/></q:listOfOutputs>
<q:listOfFunctionTerms><q:defaultTerm q:resultLevel="0"/><q:functionTerm q:resultLevel="1">
<math xmlns="http://www.w3.org/1998/Math/MathML"><apply><eq/><ci>v{}</ci><cn>1</cn></apply></math>
</q:functionTerm></q:listOfFunctionTerms></q:transition>"""
_TABLE = "import sys, verifier.formats.examples as s; s.read_sheet(sys.argv[1], [])"


def _rules(sign, count, rng):
    body = "v{} & !v{} | v{} & (v{} | !v{})\n"
    rules = (f"v{at}{sign} " + body.format(*rng.sample(range(count), 5)) for at in range(count))
    return "".join(rules).encode()


def _sbml(count, rng):
    species = map(_SPECIES.format, range(count))
    transitions = (_TRANSITION.format(at, rng.randrange(count)) for at in range(count))
    return _SBML.format("".join(species), "".join(transitions)).encode()


def _aag(count, rng):
    gates = (f"{x} {x - 2} {rng.randrange(2, x)}\n" for x in range(4, 2 * count + 4, 2))
    return f"aag {count + 1} 1 0 1 {count}\n2\n{2 * count + 2}\n{''.join(gates)}".encode()


def _onnx(count, _):
    weights = np.random.default_rng(0).standard_normal((500, count), np.float32)
    given, result = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, size])]
        for name, size in (("x", 500), ("y", count))
    )
    product, stored = (
        helper.make_node("MatMul", ["x", "w"], ["y"]),
        numpy_helper.from_array(weights, "w"),
    )
    return helper.make_model(
        helper.make_graph([product], "g", given, result, [stored])
    ).SerializeToString()


def _csv(count, rng):
    rows = (",".join(f"{rng.random():.4f}" for _ in range(100)) + "\n" for _ in range(count))
    return "".join(rows).encode()


# Each with a count that makes a file at least as large as the largest real one of its kind.
FILES = {
    "bnet": (lambda count, rng: _rules(",", count, rng), 30_000),
    "bnl": (lambda count, rng: _rules(" :-", count, rng), 30_000),
    "nn": (lambda count, _: dense((100, count), (24, 7, 2)).encode(), 800),
    "sbml": (_sbml, 3_500),
    "aag": (_aag, 80_000),
    "aig": (lambda *given: aiger_bytes(read_aiger("c.aag", _aag(*given), [])), 80_000),
    "onnx": (_onnx, 200),
    "csv": (_csv, 15_000),
}


def growth(_, scratch):
    for extension, (content, count) in FILES.items():
        row, path = {"format": f".{extension}"}, scratch / f"file.{extension}"
        for title, factor in (("a large file", 1), ("ten times as large", 10)):
            path.write_bytes(content(count * factor, random.Random(0)))
            is_table = extension == "csv"
            run = (
                measure([sys.executable, "-c", _TABLE, path]) if is_table else verify("info", path)
            )
            assert run.status == 0, run.output
            row[title] = f"{path.stat().st_size / 1e6:.1f} MB in {run.cost}"
        yield row


PARTS = {"growth": growth}

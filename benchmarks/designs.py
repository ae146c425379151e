"""Adders and multipliers of other designs, as programs and as IEEE units, beside ABC."""

import re
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import cycle
from pathlib import Path

from harness import SPECS, verify
from peers import abc, aiger

import multipliers
import verifier
from bnlogic.aig import words
from bnlogic.aig.aig import Aig, Circuit
from bnlogic.lowering.operands import Operands
from bnlogic.models.neuron import Arithmetic
from bnlogic.models.operations import Add, Multiply, Plan
from bnlogic.numbers.ieee import FORMATS
from bnlogic.reference.ieee import IeeeCircuits
from bnlogic.steps.rest import rest_of
from support import xor
from verifier.formats.models import load, read_file

SECONDS = 600
ABC_SECONDS = {"add": 30, "mul": 10}
NAMES = ["float16", "bfloat16", "float32", "float64"]
SYSTEMS = {16: "16,5,2", 32: "32,8,2", 64: "64,11,2"}


def generated(data, design, system, *flags):
    script = data.parent / "independent" / "arithmetic.py"
    command = [sys.executable, script, design, system, "-o", "a.bnl", "--check", "0", *flags]
    subprocess.run(command, check=True, capture_output=True)
    return "add" if str(design).endswith("add") else "mul", Path("a.bnl")


def programs(data):
    """Each case is a label, the right verdict, the operation and the file."""
    for system, designs in (
        ("24,7,2", ["array-mul", "booth-mul", "ripple-add", "serial-mul", "serial-add"]),
        ("53,10,2", ["array-mul", "booth-mul", "ripple-add"]),
    ):
        for design in designs:
            yield f"{design} in ({system})", "proved", *generated(data, design, system)
    faulty = generated(data, "array-mul", "24,7,2", "--bug")
    yield "array-mul in (24,7,2), wrong on one pair", "refuted", *faulty
    yield "ours in (24,7,2), with a flag that one pair sets", "refuted", "mul", _flagged()


def _flagged():
    verifier.arith("mul", system="24,7,2", emit=(path := Path("a.bnl")), prove=False)
    program = load(str(path), [])
    bits = [
        x for top in (0xB504F3, 0xC90FDB) for x in program.input_form.encode(Fraction(top, 1 << 24))
    ]
    pair = " & ".join(
        "!" * (not x) + name for name, x in zip(program.input_names, bits, strict=True)
    )
    digit = program.printed_names[-1]
    text = re.sub(
        rf"(?m)^{digit} :- (.*)", lambda x: f"{digit} :- {xor('flag', x[1])}", path.read_text()
    )
    path.write_text(f"{text}go :- false\ngo^0 = 1\nflag :- flag | go & {pair}\nflag^0 = 0\n")
    return path


def published(data):
    for width, system in SYSTEMS.items():
        for path in sorted((data / "multipliers").glob(f"{width}bit-*.aig")):
            yield f"{path.stem} in ({system})", "proved", *generated(data, path, system)


def units(_):
    for name in "fadd", "fmul":
        for system in map(FORMATS.get, NAMES):
            script = (
                f"read_verilog {SPECS / 'units' / name}.v; "
                f"chparam -set E {system.exponent_width} -set M {system.p - 1} {name}; "
                f"synth -flatten -top {name}; aigmap; write_aiger -symbols {system}.aig"
            )
            subprocess.run(["yosys", "-q", "-p", script], check=True)
            yield f"{name}.v in {system}", "proved", name[1:], Path(f"{system}.aig")


def proofs(cases, data, _):
    for label, verdict, operation, path in cases(data):
        system = ["--system", path.stem] * (path.suffix == ".aig")
        run = verify("arith", operation, "--program", path, *system, "--timeout", SECONDS)
        assert run.verdict in (verdict, "unknown"), run.output
        yield {"design": label, "verdict": run.verdict, "cost": run.cost}


def peer(cases, data, _):
    for label, verdict, operation, path in cases(data):
        miter = _unit_miter if path.suffix == ".aig" else _program_miter
        Path("miter.aig").write_bytes(aiger(miter(operation, path)))
        answer, cell = abc("&r miter.aig; &cec -m", ABC_SECONDS[operation])
        assert answer in (verdict, None)
        yield {"design": label, "ABC": cell}


def _program_miter(operation, path):
    program = load(str(path), [])
    operands = Operands(Arithmetic(program.input_form.system), program.input_form, 2)
    expected = operands.expected(Plan.single(Add() if operation == "add" else Multiply()))
    rest = rest_of(operands.aig, program, dict(zip(program.inputs, operands.bits, strict=True)), 0)
    differ = words.equal(operands.aig, expected, [*rest.printed, rest.moves]) ^ 1
    return Circuit(operands.aig, operands.parameters.leaves, [differ])


def _unit_miter(operation, path):
    floats = IeeeCircuits(aig := Aig(), FORMATS[path.stem])
    a, b = (floats.from_bits(aig.leaves(floats.width)) for _ in "ab")
    expected = floats.add(a, b) if operation == "add" else floats.multiply(a, b)
    got = floats.any_value(read_file(str(path), []).logic.build(aig, a.bits + b.bits))
    return Circuit(aig, a.bits + b.bits, [words.equal(aig, expected.bits, got.bits) ^ 1])


def ieee_reference(*_):
    for name in NAMES:
        row = {"format": name}
        for operation in "add", "mul", "fma":
            run = verify("arith", operation, "--system", name, "--reference", "--timeout", SECONDS)
            assert run.verdict in ("proved", "unknown"), run.output
            row[f"`{operation}`"] = (
                run.unhindered.cost if run.verdict == "proved" else f"none in {SECONDS} s"
            )
        yield row


def mutants(*_):
    """Each kind of partial products meets each last adder, and each accumulator."""
    kinds = (list(dict.fromkeys(parts)) for parts in zip(*multipliers.DESIGNS, strict=True))
    partial_products, accumulators, adders = kinds
    for products in partial_products:
        # A compressor needs four rows.
        widths, verdicts = (3, 4 if products is multipliers.plain else 3), Counter()
        for adder, accumulator in zip(adders, cycle(accumulators)):
            verdicts.update(multipliers.algebra_on_mutants((products, accumulator, adder), *widths))
        yield {
            "partial products": products.__name__,
            "bits": "{} × {}".format(*widths),
            "right, and proved": f"{verdicts[True]:,}",
            "wrong, with the exact error": f"{verdicts[False]:,}",
            "given up": f"{verdicts[None]:,}",
        }


PARTS = {"ieee-reference": ieee_reference, "mutants": mutants} | {
    f"{cases.__name__}-{part.__name__}": partial(part, cases)
    for cases in (programs, published, units)
    for part in (proofs, peer)
}

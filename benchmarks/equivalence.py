"""Translates published Boolean networks, and proves each translation in a separate process.

Usage: python benchmarks/equivalence.py FOLDER_OF_BNET_FILES [models|wide|mutants|small]...
"""

import random
import re
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import SPECS, machine, print_header, print_row, verify

import verifier

WIDE_SYSTEMS = ("24,7,2", "7,2,10")
NEW_WEIGHTS = ("0", "0.5", "0.999999", "2", "-1")
MUTANTS = 40


def translated(model, scratch, system):
    network = scratch / f"{model.stem}.nn"
    made = verify("translate", model, "-o", network, "--system", system, "--no-prove")
    assert made.status == 0, made.output
    return network, made


def models(files, scratch):
    rows = []
    for model in files:
        network, made = translated(model, scratch, "4,2,2")
        rows.append((model, made, verify("equiv", model, network, "--timeout", 300)))
    times = [made.seconds + proof.seconds for _, made, proof in rows]
    print_header("models", "proved", "both steps within 10 s", "median", "slowest", "most memory")
    print_row(
        len(rows),
        sum(proof.verdict == "proved" for _, _, proof in rows),
        sum(seconds <= 10 for seconds in times),
        f"{statistics.median(times):.2f} s",
        f"{max(times):.1f} s",
        f"{max(max(made.gigabytes, proof.gigabytes) for _, made, proof in rows):.2f} GB",
    )
    print_header("slowest models", "symbols", "nodes", "translate", "equiv")
    for model, made, proof in sorted(rows, key=lambda row: -row[2].seconds)[:5]:
        size, nodes = verifier.info(model).size, made.report["nodes"]
        print_row(model.stem, size, nodes, f"{made.seconds:.1f} s", f"{proof.seconds:.1f} s")


def fifty_variables(files):
    small = (model for model in files if model.stat().st_size < 20_000)
    return min(small, key=lambda model: abs(len(verifier.info(model).inputs) - 50))


def wide(files, scratch):
    model = fifty_variables(files)
    print_header(f"model {model.stem} in", "verdict", "time")
    for system in WIDE_SYSTEMS:
        proof = verify("equiv", model, translated(model, scratch, system)[0], "--timeout", 60)
        print_row(f"({system})", proof.verdict, f"{proof.seconds:.2f} s")


def mutants(files, scratch):
    model, rng = fifty_variables(files), random.Random(1)
    print_header(f"one weight of {model.stem} changed, in", "verdict", "mutants", "slowest")
    for system in WIDE_SYSTEMS:
        network, _ = translated(model, scratch, system)
        text = network.read_text()
        terms = list(re.finditer(r"(?<=\()-?(?=[a-z])|(?<= - )(?=[a-z])", text))
        counts, slowest = Counter(), Counter()
        for term in rng.sample(terms, MUTANTS):
            weight = f"{term[0]}{rng.choice(NEW_WEIGHTS)}*".replace("--", "")
            network.write_text(text[: term.start()] + weight + text[term.end() :])
            check = verify("equiv", model, network, "--timeout", 60)
            counts[check.verdict] += 1
            slowest[check.verdict] = max(slowest[check.verdict], check.seconds)
        for verdict, count in sorted(counts.items()):
            print_row(f"({system})", verdict, count, f"{slowest[verdict]:.1f} s")


def small(*_):
    print_header("small example", "verdict", "whole process, median of 9")
    for left, right in (
        ("and.bnl", "and.nn"),
        ("and.bnl", "and_saturated.nn"),
        ("counter.bnl", "counter_by_twos.bnl"),
        ("gated.bnl", "steady.bnl"),
    ):
        runs = [verify("equiv", SPECS / left, SPECS / right) for _ in range(9)]
        seconds = statistics.median(run.seconds for run in runs)
        print_row(f"{left}, {right}", runs[0].verdict, f"{seconds:.2f} s")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    parts = {part.__name__: part for part in (models, wide, mutants, small)}
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or parts:
            parts[name](sorted(Path(sys.argv[1]).glob("*.bnet")), Path(folder))

"""Translates random networks into programs, and proves the translations and edits of them.

Usage: python benchmarks/translation.py [sizes|scaling|edits|twins|peer]...
`peer` needs ABC (Debian's berkeley-abc).
"""

import random
import re
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import SPECS, machine, print_header, print_row, verify
from networks import dense, recurrent
from peers import abc, sequential_aiger

from bnlogic.circuits.lower_pair import lower_pair
from bnlogic.circuits.product import stalling_product
from bnlogic.models.pairing import pair
from bnlogic.translate.network_to_program import network_to_program
from verifier.formats.models import load

sys.path.append(str(SPECS.parent / "tests"))
from generators import scrambled

# Each with the seconds that ABC is given.
NETWORKS = {
    "recurrent 2-3-1 in (4,2,2)": (recurrent((4, 2, 2)), 10),
    "recurrent 2-3-1, sigmoid, in (2,1,10)": (recurrent((2, 1, 10), "sigmoid"), 60),
    "4-8-3 in (8,3,2)": (dense((4, 8, 3), (8, 3, 2)), 20),
    "4-8-3 in (24,7,2)": (dense((4, 8, 3), (24, 7, 2)), 90),
    "1-16-16-1 in (11,4,2)": (dense((1, 16, 16, 1), (11, 4, 2)), 100),
    "8-24-24-10 in (8,3,2)": (dense((8, 24, 24, 10), (8, 3, 2)), 180),
    "4-64-64-2 in (8,3,2)": (dense((4, 64, 64, 2), (8, 3, 2)), 900),
}
MUTANTS = 24


def translated(text, scratch, *flags):
    network, program = scratch / "net.nn", scratch / "net.bnl"
    network.write_text(text)
    made = verify("translate", network, "-o", program, *flags)
    assert made.status == 0, made.output
    return network, program, made


def proved(*files):
    run = verify("equiv", *files)
    assert run.verdict == "proved", run.output
    return run


def cost(run):
    return f"{run.seconds:.1f} s, {run.gigabytes:.2f} GB"


def sizes(scratch):
    print_header(
        "network", "weights", "symbols", "delay", "translate and prove", "equiv", "equiv, scrambled"
    )
    for name, (text, _) in NETWORKS.items():
        network, program, made = translated(text, scratch)
        plain = proved(program, network)
        program.write_text(scrambled(program.read_text(), random.Random(1)))
        measures = text.count("*"), f"{made.report['size']:,}", made.report["delay"]["value"]
        print_row(name, *measures, cost(made), cost(plain), cost(proved(program, network)))


def scaling(scratch):
    print_header("network", "weights", "translate and prove")
    for widths in ((4, 7, 7, 3), (8, 24, 24, 10)):
        text = dense(widths, (8, 3, 2))
        print_row("-".join(map(str, widths)), text.count("*"), cost(translated(text, scratch)[2]))


def edits(scratch):
    print_header("one change in", "verdict", "mutants", "node named", "median", "slowest")
    rng = random.Random(1)
    for name in ("recurrent 2-3-1 in (4,2,2)", "4-8-3 in (8,3,2)"):
        network, program, _ = translated(NETWORKS[name][0], scratch, "--no-prove")
        for what, file, pattern, change, count in (
            ("a gate", program, "[&|]", lambda old: "&" if old == "|" else "|", MUTANTS),
            (
                "a weight",
                network,
                r"[0-9.]+(?=\*)",
                lambda old: str(float(old) * 1.13),
                MUTANTS // 4,
            ),
        ):
            text, runs = file.read_text(), defaultdict(list)
            for site in rng.sample(list(re.finditer(pattern, text)), count):
                file.write_text(text[: site.start()] + change(site[0]) + text[site.end() :])
                run = verify("equiv", program, network, "--timeout", 120)
                runs[run.verdict].append(run)
            file.write_text(text)
            for verdict, group in sorted(runs.items()):
                named = sum(
                    bool((x.report["counterexample"] or {}).get("divergence")) for x in group
                )
                times = [run.seconds for run in group]
                summary = f"{statistics.median(times):.1f} s", f"{max(times):.1f} s"
                print_row(f"{what} of {name}", verdict, len(group), named, *summary)


def twins(scratch):
    text = NETWORKS["4-64-64-2 in (8,3,2)"][0]
    print_header("4-64-64-2 against itself with", "verdict", "cost")
    (scratch / "a.nn").write_text(text)
    for name, other in (
        ("other names", text.replace("h1_", "first").replace("h2_", "second")),
        ("two terms swapped", re.sub(r"(?<=h2_7 :- relu\()(\S+) (\S+)", r"\2 \1", text)),
        ("one weight changed", re.sub(r"(?<=h1_7 :- relu\()\S+\*", "0.5*", text)),
    ):
        (scratch / "b.nn").write_text(other)
        run = verify("equiv", scratch / "a.nn", scratch / "b.nn", "--timeout", 300)
        print_row(name, run.verdict, cost(run))


def peer(scratch):
    print_header("network", "latches", "ABC dprove")
    for name, (text, seconds) in NETWORKS.items():
        (scratch / "net.nn").write_text(text)
        network = load(str(scratch / "net.nn"), [])
        program, period = network_to_program(network)
        wait = period * len(network.nodes)
        system = stalling_product(lower_pair(pair(program, network)), wait, None)
        (scratch / "product.aig").write_bytes(sequential_aiger(system))
        answer = abc("read product.aig; dprove", scratch, seconds)
        print_row(name, system.latch_count, answer)
        if not answer[0].isdigit() and name.startswith("4-8-3"):
            break


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sizes, scaling, edits, twins, peer)}
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))

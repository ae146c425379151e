"""Translates random networks into programs, and proves the translations and edits of them."""

import random
import re
from collections import defaultdict

from harness import median, proved, slowest, verify
from networks import dense, recurrent
from peers import abc, sequential_aiger

from bnlogic.lowering.pair import lower_pair
from bnlogic.models.pairing import pair
from bnlogic.products.stalling import stalling_product
from bnlogic.translate.network_to_program import network_to_program
from generators import scrambled
from verifier.formats.models import load

# Each with the seconds that ABC is given: over ten times what we take.
NETWORKS = {
    "recurrent 2-3-1 in (4,2,2)": (recurrent((4, 2, 2)), 10),
    "recurrent 2-3-1, sigmoid, in (2,1,10)": (recurrent((2, 1, 10), "sigmoid"), 60),
    "4-8-3 in (8,3,2)": (dense((4, 8, 3), (8, 3, 2)), 40),
    "4-8-3 in (24,7,2)": (dense((4, 8, 3), (24, 7, 2)), 100),
    "1-16-16-1 in (11,4,2)": (dense((1, 16, 16, 1), (11, 4, 2)), 120),
    "8-24-24-10 in (8,3,2)": (dense((8, 24, 24, 10), (8, 3, 2)), 270),
    "4-64-64-2 in (8,3,2)": (dense((4, 64, 64, 2), (8, 3, 2)), 1100),
}
MUTANTS = 24


def translated(text, scratch, *flags):
    network, program = scratch / "net.nn", scratch / "net.bnl"
    network.write_text(text)
    made = verify("translate", network, "-o", program, *flags)
    assert made.status == 0, made.output
    return network, program, made


def sizes(_, scratch):
    for name, (text, _) in NETWORKS.items():
        network, program, made = translated(text, scratch)
        plain = proved("equiv", program, network)
        program.write_text(scrambled(program.read_text(), random.Random(1)))
        yield {
            "network": name,
            "weights": text.count("*"),
            "symbols": f"{made.report['size']:,}",
            "delay": made.report["delay"]["value"],
            "translate and prove": made.cost,
            "`equiv`": plain.time,
            "scrambled": proved("equiv", program, network).time,
        }


def edits(_, scratch):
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
                found = [run.report["counterexample"] or {} for run in group]
                yield {
                    "one change in": f"{what} of {name}",
                    "verdict": verdict,
                    "mutants": len(group),
                    "node named": sum(bool(each.get("divergence")) for each in found),
                    "median": median(group).time,
                    "slowest": slowest(group).time,
                }


def twins(_, scratch):
    text = NETWORKS["4-64-64-2 in (8,3,2)"][0]
    (scratch / "a.nn").write_text(text)
    for name, other in (
        ("other names", text.replace("h1_", "first").replace("h2_", "second")),
        ("two terms swapped", re.sub(r"(?<=h2_7 :- relu\()(\S+) (\S+)", r"\2 \1", text)),
        ("one weight changed", re.sub(r"(?<=h1_7 :- relu\()\S+\*", "0.5*", text)),
    ):
        (scratch / "b.nn").write_text(other)
        run = verify("equiv", scratch / "a.nn", scratch / "b.nn", "--timeout", 300)
        yield {"change": name, "verdict": run.verdict, "cost": run.cost}


def peer(_, scratch):
    for name, (text, seconds) in NETWORKS.items():
        (scratch / "net.nn").write_text(text)
        network = load(str(scratch / "net.nn"), [])
        program, period = network_to_program(network)
        wait = period * len(network.nodes)
        system = stalling_product(lower_pair(pair(program, network)), wait, None)
        (scratch / "product.aig").write_bytes(sequential_aiger(system))
        verdict, cell = abc(f"read {scratch}/product.aig; dprove", seconds)
        assert verdict != "refuted"
        yield {"network": name, "ABC": cell}


PARTS = {"sizes": sizes, "edits": edits, "twins": twins, "peer": peer}

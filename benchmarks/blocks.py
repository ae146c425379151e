"""Translates large networks into programs with blocks, and proves them and edits of them."""

import random
import re

from harness import proved, verify
from networks import dense

WIDE = ["--system", "24,7,2"]


def acas(data):
    return data / "vnncomp" / "acasxu_1_1.onnx"


def sizes(data, scratch):
    (scratch / "net.nn").write_text(dense((4, 64, 64, 2), (8, 3, 2)))
    for name, network, flags in (
        ("4-64-64-2 in (8,3,2)", scratch / "net.nn", []),
        ("ACAS Xu in (24,7,2)", acas(data), WIDE),
        ("mnist_256x2 in (24,7,2)", data / "vnncomp" / "mnist_256x2.onnx", WIDE),
    ):
        program = scratch / "net.bnl"
        made = proved("translate", network, "-o", program, "--blocks", *flags)
        yield {
            "network": name,
            "products": f"{program.read_text().count('= mul('):,}",
            "symbols of the flat copy": f"{made.report['size']:,}",
            "file": f"{program.stat().st_size / 1e6:.1f} MB",
            "translate and prove": made.cost,
        }


def _weight(text, rng):
    site = rng.choice(list(re.finditer(r"(?<=mul\()[-0-9.e]+", text)))
    return site, str(float(site[0]) * 1.13)


def _operand(text, rng):
    """A product reads what the one before it reads."""
    sites = list(re.finditer(r"(?m)= mul\(.*, (.*)\)\n.*= mul\(.*, (.*)\)$", text))
    site = rng.choice(sites)
    return site, site[0][: site.start(2) - site.start()] + site[1] + ")"


def _gate(text, rng):
    start = text.index("\nblock add(")
    site = rng.choice(list(re.compile(r"\|").finditer(text, start, text.index("\nend", start))))
    return site, "&"


def edits(data, scratch):
    program = scratch / "net.bnl"
    verify("translate", acas(data), "-o", program, "--blocks", "--no-prove", *WIDE)
    text = program.read_text()
    for what, edit in (
        ("a weight 13% larger", _weight),
        ("an operand miswired", _operand),
        ("a gate of the adder", _gate),
    ):
        site, new = edit(text, random.Random(1))
        program.write_text(text[: site.start()] + new + text[site.end() :])
        run = verify("equiv", program, acas(data), *WIDE)
        assert run.verdict != "proved"
        causes = (run.report["counterexample"] or {}).get("causes", ())
        named = any(x["line"] == text.count("\n", 0, site.end()) + 1 for x in causes)
        yield {
            "edit": what,
            "verdict": run.verdict,
            "its line is named": "yes" if named else "no",
            "`equiv`": run.cost,
        }


def certificate(data, scratch):
    path = scratch / "proof.cert"
    flags = "-o", scratch / "net.bnl", "--blocks", "--certificate", path
    made = proved("translate", acas(data), *flags, *WIDE)
    yield {
        "claim": "ACAS Xu in (24,7,2)",
        "proof": made.time,
        "size": f"{path.stat().st_size / 1000:,.0f} kB",
        "recheck": proved("recheck", path).cost,
    }


PARTS = {"sizes": sizes, "edits": edits, "certificate": certificate}

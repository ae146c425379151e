"""Making and rechecking certificates, and the report of a large refutation."""

import re

from harness import SPECS, proved, verify


def _size(path):
    return f"{path.stat().st_size / 1000:,.0f} kB"


def recheck(_, scratch):
    path = scratch / "proof.cert"
    translation = "translate", SPECS / "recurrent.nn", "-o", scratch / "recurrent.bnl"
    for name, command in (
        ("recurrent 2-3-1 in (4,2,2)", translation),
        ("the adder in (8,3,2)", ("arith", "add", "--system", "8,3,2")),
        ("the multiplier in (8,3,2)", ("arith", "mul", "--system", "8,3,2")),
    ):
        made, checked = proved(*command, "--certificate", path), proved("recheck", path)
        assert made.report["certificate"]
        yield {"claim": name, "proof": made.time, "size": _size(path), "recheck": checked.time}


def report(_, scratch):
    """The iris classifier in (40,7,2) with one sign changed, against the program from before."""
    network, program, page = (scratch / x for x in ("wide.nn", "wide.bnl", "report.html"))
    network.write_text(re.sub("system .*", "system 40 7 2", (SPECS / "iris.nn").read_text()))
    size = verify("translate", network, "-o", program, "--no-prove").report["size"]
    network.write_text(network.read_text().replace(" + ", " - ", 1))
    plain, reported = (verify("equiv", program, network, *x) for x in ((), ("--report", page)))
    assert reported.verdict == "refuted"
    times = {"refutation": plain.time, "with its report": reported.time}
    yield {"symbols": f"{size:,}", **times, "page": _size(page)}


PARTS = {"recheck": recheck, "report": report}

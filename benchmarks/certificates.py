"""Making and rechecking certificates, and the report of a large refutation."""

import re

from designs import generated
from foreign_designs import written
from harness import SPECS, proved, verify
from translation import NETWORKS

WIDE, TIMEOUT = "24,7,2", 600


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


def _row(name, scratch, *command):
    path = scratch / "proof.cert"
    made = proved(*command, "--certificate", path, "--timeout", TIMEOUT)
    assert made.report["certificate"], made.report["notes"]
    checked = proved("recheck", path, "--timeout", TIMEOUT)
    return {"claim": name, "proof": made.cost, "size": _size(path), "recheck": checked.cost}


def wide_operations(_, scratch):
    for name, operation in ("adder", "add"), ("multiplier", "mul"):
        yield _row(f"our {name} in ({WIDE})", scratch, "arith", operation, "--system", WIDE)


def other_operations(data, scratch):
    for design in "ripple-add", "serial-add", "array-mul", "booth-mul", "serial-mul":
        operation, path = generated(data, design, WIDE)
        yield _row(f"{design} in ({WIDE})", scratch, "arith", operation, "--program", path)


def wide_translation(_, scratch):
    (network := scratch / "net.nn").write_text(NETWORKS[name := f"4-8-3 in ({WIDE})"][0])
    yield _row(f"our {name}", scratch, "translate", network, "-o", scratch / "net.bnl")


def other_translation(data, scratch):
    files = written(data, scratch, "ripple_counter", name := "4-8-3 in (8,3,2)")
    yield _row(f"ripple_counter's {name}", scratch, "equiv", *files)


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


PARTS = {
    "wide-operations": wide_operations,
    "other-operations": other_operations,
    "wide-translation": wide_translation,
    "other-translation": other_translation,
    "recheck": recheck,
    "report": report,
}

"""Making and rechecking certificates, and the report of a large refutation.

Usage: python benchmarks/certificates.py
"""

import re
import tempfile
from pathlib import Path

from harness import SPECS, machine, print_header, print_row, verify


def certificates(scratch):
    print_header("claim", "proof and certificate", "size", "recheck")
    path = scratch / "proof.cert"
    translation = "translate", SPECS / "recurrent.nn", "-o", scratch / "recurrent.bnl"
    for name, command in (
        ("recurrent 2-3-1 in (4,2,2)", translation),
        ("the adder in (8,3,2)", ("arith", "add", "--system", "8,3,2")),
        ("the multiplier in (8,3,2)", ("arith", "mul", "--system", "8,3,2")),
    ):
        made, checked = verify(*command, "--certificate", path), verify("recheck", path)
        assert made.report["certificate"]
        assert checked.verdict == "proved"
        size = f"{path.stat().st_size / 1000:,.0f} kB"
        print_row(name, f"{made.seconds:.1f} s", size, f"{checked.seconds:.1f} s")


def report(scratch):
    """The iris classifier in (40,7,2) with one sign changed, against the program from before."""
    network, program, page = (scratch / x for x in ("wide.nn", "wide.bnl", "report.html"))
    network.write_text(re.sub("system .*", "system 40 7 2", (SPECS / "iris.nn").read_text()))
    size = verify("translate", network, "-o", program, "--no-prove").report["size"]
    network.write_text(network.read_text().replace(" + ", " - ", 1))
    plain, reported = (verify("equiv", program, network, *x) for x in ((), ("--report", page)))
    assert reported.verdict == "refuted"
    print_header("symbols", "refutation", "with its report", "page")
    times = (f"{run.seconds:.1f} s" for run in (plain, reported))
    print_row(f"{size:,}", *times, f"{page.stat().st_size / 1000:,.0f} kB")


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as temporary:
        certificates(Path(temporary))
        report(Path(temporary))

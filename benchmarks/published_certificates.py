"""Certificates for the transient times of published models, and for the safe AIGER circuits."""

import json
import os

from dynamics import RESULTS
from harness import verify

SECONDS, CIRCUIT_SECONDS, GIGABYTES = 120, 60, 4
# A certificate costs several times what its verdict does.
VERDICT_SECONDS = 15


def _certified(command, path, seconds, scratch):
    """The runs that make and recheck a certificate. The second is None if none was written."""
    out = scratch / f"{path.stem}.cert"
    made = verify(command, path, "--certificate", out, "--timeout", seconds)
    if not made.report["certificate"]:
        return made, None
    checked = verify("recheck", out, "--timeout", seconds)
    assert checked.verdict != "refuted", checked.output
    return made, checked


def _rows(part):
    path = RESULTS / f"{part}.json"
    return json.loads(path.read_text())["rows"] if path.exists() else []


def transient(data, scratch):
    """It tries the models whose verdict is quick in `dynamics.transient`. MODELS=146,251 in the
    environment chooses some, and keeps the stored rows of the others.
    """
    expected = json.loads((data / "bbm" / "expected.json").read_text())
    names = [
        row["model"] for row in _rows("dynamics.transient") if row["seconds"] < VERDICT_SECONDS
    ]
    if os.environ.get("MODELS"):
        names = os.environ["MODELS"].split(",")
        yield from (x for x in _rows("published_certificates.transient") if x["model"] not in names)
    for name in names:
        made, checked = _certified("transient", data / "bbm" / f"{name}.bnet", SECONDS, scratch)
        if made.verdict == "proved":
            assert expected[name]["transient"] in (None, made.report["time"]), name
        row = {"model": name, "outcome": "not written", "proof": round(made.processor_seconds, 1)}
        if checked:
            is_accepted = checked.verdict == "proved" and checked.gigabytes <= GIGABYTES
            row |= {
                "outcome": "accepted" if is_accepted else "not rechecked",
                "recheck": round(checked.processor_seconds, 1),
                "elapsed": round(checked.seconds, 1),
                "gigabytes": round(checked.gigabytes, 2),
            }
        yield row


def circuits(data, scratch):
    expected = json.loads((data / "aiger" / "expected.json").read_text())
    for name in sorted(name for name in expected if expected[name] == "proved"):
        path = data / "aiger" / name
        made, checked = _certified("prove", path, CIRCUIT_SECONDS, scratch)
        is_accepted = checked and checked.verdict == "proved"
        row = {"circuit": path.stem, "proof": made.time}
        yield row | {"recheck": checked.cost if is_accepted else "none"}


PARTS = {"transient": transient, "circuits": circuits}

"""Safety of AIGER circuits from a model checking competition, beside ABC."""

import json

from harness import verify
from peers import abc

SECONDS = 60


def _circuits(data):
    expected = json.loads((data / "aiger" / "expected.json").read_text())
    return [(data / "aiger" / name, verdict) for name, verdict in sorted(expected.items())]


def proofs(data, _):
    for path, expected in _circuits(data):
        run, shape = verify("prove", path, "--timeout", SECONDS), verify("info", path).report
        assert run.verdict in (expected, "unknown"), path
        measures = {"latches": shape["latches"], "gates": f"{shape['size']:,}"}
        yield {"circuit": path.stem, **measures, "verdict": run.verdict, "time": run.time}


def peer(data, _):
    for path, expected in _circuits(data):
        row = {"circuit": path.stem}
        for engine in ("dprove", "pdr"):
            verdict, row[f"ABC `{engine}`"] = abc(f"read {path}; {engine}", SECONDS)
            assert verdict in (expected, None), path
        yield row


PARTS = {"proofs": proofs, "peer": peer}

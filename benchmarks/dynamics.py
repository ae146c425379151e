"""Fixed points, attractors and transient time of published Boolean networks.

Usage: python benchmarks/dynamics.py FOLDER RESULTS PART...

FOLDER has .bnet files and expected.json. The parts are `fixed-points`, `attractors`, `transient`,
`aeon`, `mpbn`, `boolnet`, `families` and `report`. The folder RESULTS gets a file a part, and
runs that are there already are not repeated. The peers use one core, and are timed by the
processor time that they get, so they may run side by side.
`aeon` and `mpbn` need PyPI's biodivine-aeon and mpbn, and `boolnet` needs R with BoolNet.
`report` prints the tables and draws docs/cactus.svg.
"""

import json
import sys
import tempfile
from pathlib import Path

from harness import SPECS, machine, measure, print_header, print_row, verify

sys.path.append(str(SPECS.parent / "tests"))
from support import conjunction, counter, held

SECONDS, GIGABYTES = 60, 4
# For each question, its field in our report and in expected.json.
OURS = {
    "fixed-points": ("count", "fixed_points"),
    "attractors": ("by_period", "attractors_by_period"),
    "transient": ("time", "transient"),
}
# Each peer reads a model in which every variable has a rule, and prints its answer as JSON.
AEON = """import sys, biodivine_aeon as a
graph = a.AsynchronousGraph(a.BooleanNetwork.from_file(sys.argv[1]).infer_valid_graph())
print(a.FixedPoints.symbolic_vertices(graph).cardinality())"""
MPBN = """import sys, mpbn
print(mpbn.MPBooleanNetwork(sys.argv[1]).count_fixedpoints())"""
BOOLNET = """library(BoolNet)
found <- getAttractors(loadNetwork(commandArgs(TRUE)[1]), method = "sat.exhaustive")$attractors
periods <- table(sapply(found, function(each) ncol(each$involvedStates)))
cat("{", paste0('"', names(periods), '": ', periods, collapse = ", "), "}")"""
PEERS = {
    "aeon": ("fixed-points", [sys.executable, "-c", AEON]),
    "mpbn": ("fixed-points", [sys.executable, "-c", MPBN]),
    "boolnet": ("attractors", ["Rscript", "-e", BOOLNET.replace("\n", "; ")]),
}


def attempt(part, model, scratch):
    """The answer, or None if there is none within the limits, and the seconds taken."""
    if part in OURS:
        run = verify(part, model, "--timeout", SECONDS)
        answer = run.report.get(OURS[part][0])
    else:
        complete = scratch / "model.bnet"
        assert verify("translate", model, "-o", complete, "--no-prove").status == 0
        run = measure([*PEERS[part][1], str(complete)], SECONDS, GIGABYTES, processor_time=True)
        answer = run.report if run.status == 0 else None
    within = run.seconds <= SECONDS and run.gigabytes <= GIGABYTES
    return (answer if within else None), round(run.seconds, 2)


def families(scratch):
    top = conjunction(40, "c")
    sticking = "".join(
        f"{x} | {top}\n" if ":-" in x else f"{x}\n" for x in counter(40).splitlines()
    )
    chain = "s0 :- 0\n" + "".join(f"s{at} :- s{at - 1}\n" for at in range(1, 1000))
    print_header("program", "question", "answer", "time")
    for name, text, question, field in (
        ("a 40-bit counter", counter(40), "attractors", "by_period"),
        ("one that sticks at the top", sticking + "attention fixpoint", "halting", "time"),
        ("100 held bits and a blinker", held(100) + "b :- !b", "attractors", "by_period"),
        ("a shift chain of 1,000", chain, "transient", "time"),
    ):
        (scratch / "family.bnl").write_text(text)
        run = verify(question, scratch / "family.bnl", "--timeout", SECONDS)
        print_row(name, question, run.report[field], f"{run.seconds:.1f} s")


def report(results, expected):
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "cactus"})
    figure, axes = pyplot.subplots(1, len(OURS), figsize=(10, 3.5), sharey=True, layout="tight")
    panels = dict(zip(OURS, axes, strict=True))
    print_header(
        "question", "tool", "tried", "solved", "within 5 s", "not known before", "against expected"
    )
    for part, runs in results.items():
        question, tool = (PEERS[part][0], part) if part in PEERS else (part, "verify")
        solved = {name: run for name, run in runs.items() if run[0] is not None}
        known = {name: expected[name][OURS[question][1]] for name in solved}
        wrong = [name for name in solved if known[name] not in (None, solved[name][0])]
        times = sorted(seconds for _, seconds in solved.values())
        counts = (
            len(runs),
            len(solved),
            sum(x <= 5 for x in times),
            list(known.values()).count(None),
        )
        print_row(question, tool, *counts, ", ".join(wrong) or "none")
        panels[question].semilogy(range(1, len(times) + 1), times, label=tool)
    for question, panel in panels.items():
        panel.set(title=question, xlabel="models solved", xlim=(0, len(expected)))
        panel.legend()
    axes[0].set_ylabel("seconds")
    figure.savefig(SPECS.parent / "docs" / "cactus.svg", metadata={"Date": None, "Creator": None})


def stored(store, part):
    path = store / f"{part}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def _size(known):
    return sum((known["attractors_by_period"] or {1: known["fixed_points"] or 1e99}).values())


def main(folder, store, parts, scratch):
    expected = json.loads((folder / "expected.json").read_text())
    store.mkdir(exist_ok=True)
    for part in parts:
        if part == "families":
            families(scratch)
        elif part == "report":
            report({each: stored(store, each) for each in [*OURS, *PEERS]}, expected)
        else:
            runs = stored(store, part)
            # Tools that list what they count come last to the models that have most.
            sizes = {name: _size(each) for name, each in expected.items()}
            for name in sorted(expected.keys() - runs.keys(), key=lambda x: (sizes[x], x)):
                runs[name] = attempt(part, folder / f"{name}.bnet", scratch)
                (store / f"{part}.json").write_text(json.dumps(runs))


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    print(machine())
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:], Path(temporary))

"""Fixed points, attractors and transient time of published Boolean networks."""

import json
import os
import random
import sys
from functools import partial
from pathlib import Path

from harness import measure, proved, save_plot, verify
from matplotlib.figure import Figure

import verifier
from support import conjunction, counter, held
from verifier.formats.names import quoted

RESULTS = Path(__file__).resolve().parent / "results"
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


def chosen_models(part, data):
    """The names to measure and what is known of each, and the stored rows of all the others.

    MODELS=146,251 in the environment chooses some, as the whole set takes most of an hour.
    """
    expected = json.loads((data / "bbm" / "expected.json").read_text())
    if not os.environ.get("MODELS"):
        return expected, []
    names, stored = os.environ["MODELS"].split(","), RESULTS / f"dynamics.{part}.json"
    rows = json.loads(stored.read_text())["rows"] if stored.exists() else []
    return {x: expected[x] for x in names}, [row for row in rows if row["model"] not in names]


def models(part, data, scratch):
    (chosen, kept), question = chosen_models(part, data), PEERS[part][0] if part in PEERS else part
    yield from kept
    for name, known in sorted(chosen.items()):
        answer, seconds = attempt(part, data / "bbm" / f"{name}.bnet", scratch)
        result = outcome(answer, known[OURS[question][1]])
        # Where the attractors are not known, the fixed points among them are.
        if question == "attractors" and answer and answer.get("1", 0) != known["fixed_points"]:
            result = "differs"
        yield {"model": name, "seconds": seconds, "outcome": result} | (
            {"later": True} if kept else {}
        )


def shown(data, _):
    """`--show` on three variables that are no inputs, drawn with the model's name as the seed, for
    the models whose attractors are solved.
    """
    chosen, kept = chosen_models("show", data)
    plain = json.loads((RESULTS / "dynamics.attractors.json").read_text())["rows"]
    solved = {row["model"] for row in plain if row["outcome"] != "none"}
    yield from kept
    for name, known in sorted(x for x in chosen.items() if x[0] in solved):
        rules = verifier.load(path := data / "bbm" / f"{name}.bnet").rules
        names = random.Random(name).sample([x for x in rules if rules[x] != quoted(x)], 3)
        run = verify("attractors", path, "--show", ",".join(names), "--timeout", SECONDS)
        within = run.seconds <= SECONDS and run.gigabytes <= GIGABYTES
        result = outcome(run.report["by_period"] if within else None, known["attractors_by_period"])
        yield {"model": name, "seconds": round(run.seconds, 2), "outcome": result}


def screens(data, _):
    for goal, *flags in (
        ("Apoptosis", "--only", "knock-outs"),
        ("!Proliferation", "--only", "knock-outs"),
        ("Apoptosis & !Proliferation", "--size", "1"),
        ("Apoptosis & !Proliferation", "--size", "2"),
    ):
        run = proved("screen", data / "sbml" / "bbm070_mapk.sbml", "--ends-in", goal, *flags)
        row = {"ends in": f"`{goal}`", "flags": f"`{' '.join(flags)}`"}
        yield row | {"minimal sets": run.report["count"], "time": run.time}


def outcome(answer, known):
    if answer is None:
        return "none"
    return "new" if known is None else "as expected" if answer == known else "differs"


def families(_, scratch):
    top = conjunction(40, "c")
    sticking = "".join(
        f"{x} | {top}\n" if ":-" in x else f"{x}\n" for x in counter(40).splitlines()
    )
    chain = "s0 :- 0\n" + "".join(f"s{at} :- s{at - 1}\n" for at in range(1, 1000))
    for name, text, question, field in (
        ("a 40-bit counter", counter(40), "attractors", "by_period"),
        ("one that sticks at the top", sticking + "attention fixpoint", "halting", "time"),
        ("100 held bits and a blinker", held(100) + "b :- !b", "attractors", "by_period"),
        ("a shift chain of 1,000", chain, "transient", "time"),
    ):
        (scratch / "family.bnl").write_text(text)
        run = verify(question, scratch / "family.bnl", "--timeout", SECONDS)
        answer = run.report[field]
        if field == "by_period":
            answer = ", ".join(f"{count} of period {period}" for period, count in answer.items())
        yield {"program": name, "question": question, "answer": answer, "time": run.time}


def summary(rows_of):
    """A row for each tool and question. It draws the cactus plot, too."""
    figure = Figure(figsize=(10, 3.5), layout="tight")
    panels = dict(zip(OURS, figure.subplots(1, len(OURS), sharey=True), strict=True))
    for question, panel in panels.items():
        for part in (question, *(peer for peer in PEERS if PEERS[peer][0] == question)):
            rows, tool = rows_of(f"dynamics.{part}"), part if part in PEERS else "verify"
            times = sorted(row["seconds"] for row in rows if row["outcome"] != "none")
            differing = [row["model"] for row in rows if row["outcome"] == "differs"]
            ours = {row["model"]: row for row in rows_of(f"dynamics.{question}")}
            ahead = [row["model"] for row in rows if _is_ahead(row, ours[row["model"]])]
            yield {
                "question": question,
                "tool": tool,
                "solved": len(times),
                "within 5 s": sum(seconds <= 5 for seconds in times),
                "with no stored answer": sum(row["outcome"] == "new" for row in rows),
                "answers that differ": ", ".join(differing) or "none",
                "quicker than we are, and over 1 s": ", ".join(ahead),
            }
            panel.semilogy(range(1, len(times) + 1), times, label=tool)
        panel.set(title=question, xlabel="models solved", xlim=(0, len(rows)))
        panel.legend()
    figure.axes[0].set_ylabel("seconds")
    save_plot(figure, "cactus.svg")


def _is_ahead(row, ours):
    quicker = row["seconds"] < ours["seconds"] or ours["outcome"] == "none"
    return row["outcome"] != "none" and row["seconds"] > 1 and quicker


PARTS = {part: partial(models, part) for part in [*OURS, *PEERS]}
PARTS |= {"families": families, "show": shown, "screens": screens}

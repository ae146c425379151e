"""Translates published Boolean networks, and proves each translation in a separate process."""

import random
import re
import statistics

from harness import SPECS, median, proved, slowest, verify

WIDE_SYSTEMS = ("24,7,2", "7,2,10")
NEW_WEIGHTS = ("0", "0.5", "0.999999", "2", "-1")
MUTANTS = 40


def translated(model, scratch, system):
    network = scratch / f"{model.stem}.nn"
    made = verify("translate", model, "-o", network, "--system", system, "--no-prove")
    assert made.status == 0, made.output
    return network, made


def models(data, scratch):
    times, gigabytes, proofs = {}, 0, 0
    for model in sorted((data / "bbm").glob("*.bnet")):
        network, made = translated(model, scratch, "4,2,2")
        proof = verify("equiv", model, network, "--timeout", 300)
        times[model.stem] = made.seconds + proof.seconds
        gigabytes = max(gigabytes, made.gigabytes, proof.gigabytes)
        proofs += proof.verdict == "proved"
    yield {
        "models": len(times),
        "proved": proofs,
        "median of both steps": f"{statistics.median(times.values()):.2f} s",
        "slowest": f"{max(times.values()):.1f} s (model {max(times, key=times.get)})",
        "most memory": f"{gigabytes:.2f} GB",
    }


def mutants(data, scratch):
    model, rng = data / "bbm" / "017.bnet", random.Random(1)
    for system in WIDE_SYSTEMS:
        network, _ = translated(model, scratch, system)
        row = {"system": f"({system})", "unchanged": proved("equiv", model, network).time}
        text, runs = network.read_text(), []
        terms = list(re.finditer(r"(?<=\()-?(?=[a-z])|(?<= - )(?=[a-z])", text))
        for term in rng.sample(terms, MUTANTS):
            weight = f"{term[0]}{rng.choice(NEW_WEIGHTS)}*".replace("--", "")
            network.write_text(text[: term.start()] + weight + text[term.end() :])
            runs.append(verify("equiv", model, network, "--timeout", 60))
        verdicts = [run.verdict for run in runs]
        counts = {each: verdicts.count(each) for each in ("refuted", "proved", "unknown")}
        yield row | counts | {"slowest": slowest(runs).time}


def small(*_):
    for pair in (("and.bnl", "and_saturated.nn"), ("counter.bnl", "counter_by_twos.bnl")):
        run = median([verify("equiv", *(SPECS / name for name in pair)) for _ in range(9)])
        yield {"small pair": ", ".join(pair), "verdict": run.verdict, "median of 9": run.time}


PARTS = {"models": models, "mutants": mutants, "small": small}

"""Proves programs that other translators have written, beside ABC."""

import subprocess
import sys
from dataclasses import replace

from harness import verify
from peers import ABC, abc

from bnlogic.aig.aig import Aig, Circuit
from bnlogic.aig.formulas import lower_formula
from bnlogic.aig.sequential import Sequential
from bnlogic.models import formula, terms
from bnlogic.steps.settling import Wires
from verifier.formats.aiger import read_aiger
from verifier.formats.aiger_writer import aiger_bytes
from verifier.formats.models import load, model_text

DESIGNS = ["ripple_counter", "pipeline", "shared_alu", "self_timed"]
# The system, the layers, the generator's flags, and the designs.
ROWS = {
    "2-1 in (8,3,2)": ("8,3,2", "2,1", [], DESIGNS),
    "recurrent 2-3-1 in (4,2,2)": ("4,2,2", "2,3,1", ["--recurrent"], DESIGNS),
    "4-8-3 in (8,3,2)": ("8,3,2", "4,8,3", [], DESIGNS),
    "3-3-3 in (2,1,10)": ("2,1,10", "3,3,3", [], DESIGNS),
    "3-3-3 in (24,7,2)": ("24,7,2", "3,3,3", [], DESIGNS[:1]),
    "8-24-24-10 in (8,3,2)": ("8,3,2", "8,24,24,10", [], DESIGNS[:1]),
    "4-8-3 in (8,3,2), one fault": ("8,3,2", "4,8,3", ["--bug"], DESIGNS),
}
TIMEOUT, PEER_SECONDS, RESYNTHESIS_TIMEOUT = 600, 30, 60


def written(data, scratch, design, name):
    system, layers, flags, _ = ROWS[name]
    script = data.parent / "independent" / f"{design}.py"
    command = [sys.executable, "-B", script, system, layers, "1", "-o", scratch, "--check", "0"]
    subprocess.run([*command, *flags], check=True, capture_output=True)
    return scratch / "a.bnl", scratch / "b.nn"


def proofs(data, scratch):
    for name, (_, _, flags, designs) in ROWS.items():
        row = {"network": name}
        for design in designs:
            run = verify("equiv", *written(data, scratch, design, name), "--timeout", TIMEOUT)
            row[design] = run.cost if run.verdict != "unknown" else f"none in {TIMEOUT} s"
            assert run.verdict in ("refuted" if "--bug" in flags else "proved", "unknown")
            if run.verdict == "refuted":
                causes = run.report["counterexample"]["causes"]
                assert any(
                    "other value of this rule" in step for x in causes for step in x["steps"]
                )
        yield row


def peer(data, scratch):
    for name in list(ROWS)[:4]:
        files = written(data, scratch, DESIGNS[0], name)
        verify("equiv", *files, "--export", scratch / "question.aig", "--timeout", TIMEOUT)
        verdict, cell = abc(f"read {scratch}/question.aig; dprove", PEER_SECONDS)
        assert verdict != "refuted"
        yield {"network": name, "ABC": cell}


def resynthesised(program, scratch):
    """The logic between the registers after ABC's dc2, as one rule for each gate. The old wires
    are gone, and a ring is the clock.
    """
    tick, inputs = program.names.index("tick"), set(program.inputs)
    held = [
        x for x, rule in enumerate(program.rules) if x in inputs or (tick in rule and x in rule)
    ]
    held = [x for x in held if not program.names[x].startswith(("count", "tick"))]
    loaded, aig = [x for x in held if x not in inputs], Aig()
    leaves = aig.leaves(len(held))
    literals = Wires.of(program, held).lower(aig, program, dict(zip(held, leaves, strict=True)))
    following = [lower_formula(aig, program.rules[x], literals | {tick: 1}) for x in loaded]
    names = {"input_names": [""] * len(held), "latch_names": [], "output_names": [""] * len(loaded)}
    before = Sequential(logic=Circuit(aig, leaves, following), resets=[], **names)
    (scratch / "step.aig").write_bytes(aiger_bytes(before))
    script = f"read {scratch}/step.aig; dc2; write {scratch}/after.aig"
    subprocess.run([ABC, "-q", script], check=True, capture_output=True)
    logic = read_aiger("after.aig", (scratch / "after.aig").read_bytes(), []).logic

    def spelled(literal):
        atom = (literal // 2 - 1 if literal > 1 else formula.FALSE,)
        return terms.negate(atom) if literal & 1 else atom

    levels = [0] * (1 + len(held))
    levels += (1 + max(levels[a >> 1], levels[b >> 1]) for a, b in logic.gates)
    period, ring = max(levels) + 2, len(held) + len(logic.gates)
    values = dict(zip(loaded, map(spelled, logic.outputs), strict=False))
    due, place = (ring + period - 1,), {x: at for at, x in enumerate(held)}
    rules = [terms.if_else(due, values.get(x, (at,)), (at,)) for x, at in place.items()]
    rules += (terms.both(spelled(a), spelled(b)) for a, b in logic.gates)
    rules += ((ring + (at - 1) % period,) for at in range(period))
    initial = {place[x]: program.initial[x] for x in loaded}
    return replace(
        program,
        names=(*(program.names[x] for x in held), *(f"g{x}" for x in range(len(held), len(rules)))),
        rules=tuple(rules),
        initial=initial | {x: int(x == ring) for x in range(len(held), len(rules))},
        printed=tuple(place[x] for x in program.printed),
        attention=replace(program.attention, condition=due),
    )


def resynthesis(data, scratch):
    for name in list(ROWS)[:3]:
        program, network = written(data, scratch, DESIGNS[0], name)
        program.write_text(model_text(resynthesised(load(str(program), []), scratch)))
        run = verify("equiv", program, network, "--timeout", RESYNTHESIS_TIMEOUT)
        assert run.verdict != "refuted"
        known = (run.report["established"] or "").partition(",")[0]
        yield {"network": name, "verdict": run.verdict, "time": run.time, "established": known}


PARTS = {"proofs": proofs, "peer": peer, "resynthesis": resynthesis}

"""Puts a case to each engine alone, and to the whole command. An answer is the fields of a result,
or None if there is none.
"""

import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import brute_force
import verifier
from bnlogic.aig.transition import TransitionSystem
from bnlogic.lowering.dynamics import LoweredModel
from bnlogic.lowering.pair import lower_pair
from bnlogic.models.attention import Every
from bnlogic.models.domains import start_domain
from bnlogic.models.pairing import pair
from bnlogic.products.sequential import safety_system
from bnlogic.products.stalling import stalling_product
from verifier.checks.assumptions import assumption_of
from verifier.checks.equivalence.sequential import value_caps
from verifier.checks.properties import PropertyCheck
from verifier.engines.attractors import by_bdd, by_sat, enumeration
from verifier.engines.attractors.questions import Ask, Census, Longest, LongRunQuery
from verifier.engines.safety import (
    bmc,
    k_induction,
    latch_correspondence,
    pdr,
    reachability,
    signal_correspondence,
)
from verifier.engines.solvers import simulation
from verifier.engines.solvers.answers import Safe, Unsafe
from verifier.engines.solvers.bdd import BddProver
from verifier.engines.solvers.sweeping import Sweeper
from verifier.errors import GaveUp
from verifier.formats.aiger import read_aiger

CHOICES = ["auto", "sat", "bdd"]
COMMAND_SECONDS = 5
_BMC_DEPTH = 24


def _bounded(system, report):
    return next(filter(None, islice(bmc.deepen(system, report), _BMC_DEPTH)), GaveUp("too deep"))


def _latches_merged(prover, system, report):
    found = latch_correspondence.reduce(system, prover)
    return reachability.check(found, report) if isinstance(found, TransitionSystem) else found


def _signals_merged(system, report):
    return reachability.check(signal_correspondence.merged(system, 1 + system.size % 3), report)


SAFETY_ENGINES = {
    "simulation": simulation.check,
    "bounded model checking": _bounded,
    "k-induction": k_induction.check,
    "PDR": pdr.check,
    "BDD reachability": reachability.check,
    "induction by SAT": partial(_latches_merged, Sweeper),
    "induction by BDDs": partial(_latches_merged, BddProver),
    "signal correspondence": _signals_merged,
}
LONG_RUN_ENGINES = {
    "enumeration": enumeration.solve,
    "SAT and counting": by_sat.solve,
    "BDD squaring": by_bdd.solve,
}


def engines(case, truth):
    """By name, a function that gives the engine's answer."""
    if case.kind in ("translation", "foreign", "blocks"):
        return {}
    if case.command in ("equiv", "prove"):
        system = _safety_system(case, truth)
        return {name: partial(_is_safe, x, system) for name, x in SAFETY_ENGINES.items()}
    lowered, ask = LoweredModel(*case.models), Ask[case.command.upper().replace("-", "_")]
    schedule = lowered.model.attention.schedule
    if ask is Ask.HALTING and not (isinstance(schedule, Every) and schedule.step == 1):
        return {}
    system = lowered.halting_dynamics() if ask is Ask.HALTING else lowered.dynamics()
    return {name: partial(_long_run, x, system, ask) for name, x in LONG_RUN_ENGINES.items()}


def _safety_system(case, truth):
    if case.kind == "circuit":
        return safety_system(read_aiger("circuit.aag", case.files["circuit.aag"].encode(), []))
    if case.command == "equiv":
        # No side waits for longer than this, unless the other has fallen silent.
        wait, pairing = truth["_gap"] + 1, pair(*case.models)
        # Under a cap on values a proof holds, but a counterexample may be none.
        for cap in value_caps(pairing):
            if (lowered := lower_pair(pairing, cap)).exact or truth["verdict"] == "refuted":
                return stalling_product(lowered, wait, case.flags.get("first"))
    (subject,) = case.models
    assume = brute_force.condition(case.flags["assume"], subject, subject.input_names)
    always = brute_force.condition(case.flags["always"], subject, subject.names)
    assumption = assumption_of(
        assume, start_domain(subject)[0], subject.input_names, "--assume", []
    )
    check = PropertyCheck(subject, assumption, always, None, print)
    return check.system(LoweredModel(subject, assumption))


def _is_safe(engine, system):
    depths = [0]
    answer = engine(system, depths.append)
    if isinstance(answer, Unsafe):
        run = simulation.frames(system, simulation.Batch(answer.parameters, 1), answer.inputs)
        assert next(islice(run, answer.depth, None))[1], "its run reaches no bad state"
        assert max(depths) <= answer.depth, "it reported that depth as safe"
    return {Safe: {"verdict": "proved"}, Unsafe: {"verdict": "refuted"}}.get(type(answer))


def _long_run(engine, system, ask):
    found = engine(system, LongRunQuery(ask, limit=2), lambda _: None)
    if isinstance(found, Census):
        periods = dict(found.by_period)
        return {"verdict": "proved", "by_period": periods, "count": sum(periods.values())}
    if isinstance(found, Longest):
        return {"verdict": "proved", "time": found.time}
    return None if isinstance(found, GaveUp) else {"verdict": "refuted"}


def command(case, engine):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in case.files]
        for path in paths:
            path.write_text(case.files[path.name])
        function = getattr(verifier, case.command.replace("-", "_"))
        result = function(*paths, **case.flags, engine=engine, timeout=COMMAND_SECONDS)
    return None if result.verdict == "unknown" else vars(result)

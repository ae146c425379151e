"""Forges certificates of false claims, which the kernel must reject.

A trial has a command write a real certificate. It changes the claim or a file until brute force
says that the claim is false, and offers that to the kernel with the real facts and with mutants of
them. The mutations know nothing of any kind of fact, so a new kind needs only a row in `SOURCES`.
A new claim needs a row in `TRUTHS` too.
"""

import copy
import json
import random
import re
import tempfile
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import product
from pathlib import Path
from unittest import mock

import brute_force
import foreign
import generators
import hierarchies
import multipliers
import verifier
from bnlogic.aig.aig import Aig, Circuit
from bnlogic.lowering.inputs import words_of
from bnlogic.models.domains import start_count
from bnlogic.models.fixing import from_any_state
from bnlogic.models.neuron import Arithmetic, NumberEvaluator
from bnlogic.numbers.forms import Form
from bnlogic.numbers.ieee import FORMATS
from bnlogic.numbers.rounding import Rounding
from bnlogic.reference.ieee import IeeeCircuits
from bnlogic.reference.products import factorings
from fuzz import cases
from fuzz.cases import Case, named
from support import model
from verifier.checks.arithmetic.unit import value_of_bits
from verifier.errors import InputError, Rejected
from verifier.formats.aiger import read_aiger
from verifier.formats.arguments.operations import read_task
from verifier.formats.certificate import read_certificate
from verifier.kernel.kind import worked_out
from verifier.kernel.obligations import models_of, obligations
from verifier.kernel.solving import discharge
from verifier.runtime import effort, hosting

_CHANGES, _FORGERIES_OF_A_CHANGE = 12, 4
_MOST_STARTS = 300
_DESIGNS = [
    (multipliers.plain, multipliers.array, multipliers.ripple),
    (multipliers.booth, multipliers.wallace, multipliers.sklansky),
]


class TooLarge(Exception):
    """Brute force would take too long."""


def rejection(content):
    """Why the kernel rejects a certificate's JSON, or None."""
    try:
        certificate = read_certificate("test.cert", json.dumps(content).encode())
        for duty in worked_out(obligations(certificate, models_of(certificate, []))):
            discharge(duty, None)
    except (Rejected, InputError) as error:
        return str(error)
    return None


# Questions for which a certificate is asked.


def _small_model(rng):
    return rng.choices(generators.FOR_DYNAMICS, [8, 3, 1, 2, 1])[0](rng)


def _formula(rng, text, on_inputs=False):
    subject = model(text)
    return generators.claim(rng, subject, list(subject.input_names if on_inputs else subject.names))


def _long_run(command, rng):
    text, flags = _small_model(rng), {}
    if rng.random() < 0.3 and start_count(from_any_state(model(text))) <= _MOST_STARTS:
        flags["all_states"] = True
    if command != "transient":
        optional = {"assume": _formula(rng, text, True), "where": _formula(rng, text)}
        flags |= {name: x for name, x in optional.items() if rng.random() < 0.3}
    return Case(command, command, named(text), flags)


def _property(flag, rng):
    text = _small_model(rng)
    flags = {"assume": _formula(rng, text, True)} if rng.random() < 0.5 else {}
    return Case(flag, "prove", named(text), flags | {flag: _formula(rng, text)})


def _halting(rng):
    text = _small_model(rng)
    return Case("halting", "halting", named(re.sub("attention .*", "attention fixpoint", text)))


def _arithmetic(rng):
    flags = {"operation": rng.choice(["add", "mul"]), "system": rng.choice(["1,1,2", "2,1,2"])}
    return Case("arith", "arith", {}, flags | {"rounding": rng.choice(["nearest", "truncate"])})


def _other_multiplier(rng):
    design = rng.choice(_DESIGNS)
    text = rng.choice([
        multipliers.shift_and_add(2, 2, q=1),
        multipliers.multiplier_text((2, 1, 2), lambda *x: multipliers.multiply(*x[:3], design)),
    ])  # fmt: skip
    return Case("arith", "arith", {"multiplier.bnl": text}, {"operation": "mul"})


def _translation(rng):
    text = foreign.small_network(rng, [("1 1 2", 1)])
    return Case("lemmas", "translate", named(text))


def _other_translation(rng):
    text = foreign.small_network(rng, [("1 1 2", 1)])
    program = foreign.translate(
        model(text), rng.choice(foreign.CODES), rng.choice(foreign.TIMINGS[:4])
    )
    return Case("cut-points", "equiv", {"a.bnl": program, "b.nn": text})


def _with_blocks(rng):
    return Case(
        "blocks", "translate", named(hierarchies.network(rng, [(1, 1, 2)])), {"blocks": True}
    )


def unit_text(operation, system, design=_DESIGNS[0], factoring=0, resets=(0, 0)):
    """ASCII AIGER. The second latch would spoil the sign, and stays 0 while the first toggles."""
    floats = IeeeCircuits(aig := Aig(), system)
    leaves, (clock, spoils) = aig.leaves(2 * floats.width), aig.leaves(2)
    a, b = map(floats.from_bits, (leaves[: floats.width], leaves[floats.width :]))
    x, y, result = factorings(floats, a, b)[factoring]
    product = result(multipliers.multiply(aig, x, y, design))
    *size, sign = product if operation == "mul" else floats.add(a, b).bits
    outputs = [clock ^ 1, aig.and_(clock, spoils), *size, aig.xor(sign, spoils)]
    logic = Circuit(aig, [*leaves, clock, spoils], outputs)
    gates = [(2 * at, *x) for at, x in enumerate(logic.gates, logic.input_count + 1)]
    rows = [("aag", gates[-1][0] // 2, len(leaves), 2, floats.width, len(gates))]
    rows += [*zip(leaves), *zip((clock, spoils), logic.outputs, resets, strict=False)]
    rows += [*zip(logic.outputs[2:]), *gates]
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def _unit(rng):
    flags = {"operation": rng.choice(["add", "mul"]), "system": "float5"}
    text = unit_text(flags["operation"], FORMATS["float5"], rng.choice(_DESIGNS), rng.randrange(3))
    return Case("unit", "arith", {"unit.aag": text}, flags)


# With these budgets a tiny system gets the facts of a wide one.
AS_IF_WIDE = {
    "certificates.plain_significands": 0,
    "certificates.plain_conflicts": 0,
    "arith.whole_product_bits": 0,
    "translation.few_inputs": 0,
    "translation.product_late": 100,
}
WIDE_SOURCES = {
    "settling": _arithmetic,
    "other-multiplier": _other_multiplier,
    "lemmas": _translation,
    "cut-points": _other_translation,
    "unit": _unit,
}
SOURCES = WIDE_SOURCES | {
    "programs": partial(cases.a_pair, "programs"),
    "in-binary": partial(cases.a_pair, "in-binary"),
    "blocks": _with_blocks,
    "halting": _halting,
    "arith": _arithmetic,
    "transient": partial(_long_run, "transient"),
    "fixed-points": partial(_long_run, "fixed-points"),
    "attractors": partial(_long_run, "attractors"),
    "always": partial(_property, "always"),
    "ends-in": partial(_property, "ends_in"),
    "circuit": partial(cases.a_circuit, "circuit"),
}


# Whether a claim is true of its files, by brute force.


def _models(claim, files):
    models = [model(x["text"], Path(x["name"]).suffix) for x in files]
    if not claim.get("all_states"):
        return models
    if start_count(anywhere := from_any_state(*models)) > _MOST_STARTS:
        raise TooLarge
    return [anywhere]


def _attractors(claim, subject):
    """The attractors that the claim is about, each as the set of its states."""
    admitted = brute_force.admitted_runs(subject, claim.get("assume", "true"))
    where = brute_force.condition(claim.get("where", "true"), subject, subject.names)
    reached = brute_force.long_run(subject, admitted).basins
    return [set(states) for states in reached if all(map(where.holds, states))]


def _is_census(claim, files):
    found = _attractors(claim, *_models(claim, files))
    if claim["command"] == "fixed-points":
        listed, found = [(1, x) for x in claim["states"]], [x for x in found if len(x) == 1]
    else:
        listed = [(x["period"], x["state"]) for x in claim["cycles"]]
    states = [(period, tuple(map(Fraction, x.split(",")))) for period, x in listed]
    return len(states) == len(found) and all(
        any(period == len(each) and state in each for period, state in states) for each in found
    )


def _is_transient(claim, files):
    return claim["time"] == max(brute_force.long_run(*_models(claim, files)).times.values())


def _holds(claim, files):
    if "always" not in claim and "ends_in" not in claim:
        # The plain reader of circuits takes its file to be well formed.
        read_aiger("test.aag", files[0]["text"].encode(), [])
        return brute_force.AsciiCircuit(files[0]["text"]).earliest_bad_round() is None
    (subject,) = _models(claim, files)
    if "ends_in" in claim:
        meeting = _attractors(claim | {"where": claim["ends_in"]}, subject)
        return len(meeting) == len(_attractors(claim, subject))
    runs = brute_force.admitted_runs(subject, claim.get("assume", "true"))
    return not any(brute_force.failing_rounds(subject, claim["always"], runs).values())


def _halts(claim, files):
    (subject,) = _models(claim, files)
    times = brute_force.long_run(subject).times
    return all(brute_force.halts_on(subject, x) and times[x] <= claim["time"] for x in times)


def _is_equivalent(claim, files):
    if "\nblock " in files[1]["text"] and claim.get("first") is None:
        return not foreign.differs(*reversed(_models(claim, files)))
    return not brute_force.compare(*_models(claim, files), claim.get("first")).differences


def _computes(claim, files):
    (program,) = _models(claim, files)
    spelled = (claim.get(x) for x in ("operation", "system", "rounding", "raw", "function"))
    task = read_task(*spelled, program, [])
    for operands in product(list(task.form.system.members()), repeat=task.plan.input_count):
        inputs = [bit for x in operands for bit in task.form.encode(x)]
        result = Form(task.form.system).encode(task.plan.evaluate(task.arithmetic, operands)[-1])
        first = brute_force.outputs(program, inputs)[0]
        if first is None or first[0] > claim["time"] or first[1] != tuple(result):
            return False
    return True


def _is_unit(claim, files):
    """The operands come first among the inputs, and the result in the same cycle."""
    if claim["latency"]:
        raise TooLarge
    circuit = read_aiger("unit.aag", files[0]["text"].encode(), [])
    system = FORMATS[claim["system"]]
    exact = NumberEvaluator(Arithmetic(system, Rounding(claim["rounding"])))
    operation = {"add": exact.add, "mul": exact.multiply}[claim["operation"]]
    rows = list(product((0, 1), repeat=system.p + system.exponent_width))
    values, pairs = {x: value_of_bits(system, x) for x in rows}, list(product(rows, rows))
    expected = [operation(values[a], values[b]) for a, b in pairs]
    inputs = words_of(["".join(map(str, a + b)) for a, b in pairs])
    mask = (1 << len(pairs)) - 1
    states = list(product(*((0, 1) if x is None else [x] for x in circuit.resets)))
    for state in states:
        results = circuit.logic.evaluate([*inputs, *(mask * x for x in state)], mask)
        for lane, right in enumerate(expected):
            signals = circuit.split([word >> lane & 1 for word in results])
            if values[tuple(signals.outputs)] != right:
                return False
            states += {tuple(signals.following)}.difference(states)
    return True


TRUTHS = {
    "unit": _is_unit,
    "equiv": _is_equivalent,
    "halting": _halts,
    "arith": _computes,
    "transient": _is_transient,
    "fixed-points": _is_census,
    "attractors": _is_census,
    "prove": _holds,
}


def is_true(content):
    return TRUTHS[content["claim"]["command"]](content["claim"], content["files"])


# Mutations.


def _places(tree):
    """Each list or object inside a JSON value, with each of its keys."""
    pending = [tree]
    while pending:
        node = pending.pop()
        for key in range(len(node)) if isinstance(node, list) else node:
            yield node, key
            if isinstance(node[key], list | dict):
                pending.append(node[key])


def _mutant_text(text, others, rng):
    if "\n" in text:
        constant = f"\\1 :- {rng.choice(['true', 'false'])}"
        forced = re.sub(rf"(?m)^(out\d*{rng.randrange(10)}) :- .*", constant, text)
        return forced if forced != text and rng.random() < 0.5 else generators.mutant(text, rng)
    if re.fullmatch(r"[-\d.,/]+", text):
        values = text.split(",")
        values[rng.randrange(len(values))] = rng.choice(["0", "1", "-1", "0.5"])
        return ",".join(values)
    negated = text[1:] if text.startswith("!") else f"!({text})" if " " in text else f"!{text}"
    return rng.choice([negated, negated, rng.choice(others), "0", "1"])


def mutated(tree, rng):
    """A copy of a JSON object with one change, which keeps its `command` and its `kind`."""
    tree = copy.deepcopy(tree)
    places = [(node, key) for node, key in _places(tree) if key not in ("command", "kind")]
    if not places:
        return tree
    node, key = rng.choice(places)
    value = node[key]
    if rng.random() < 0.25 or isinstance(value, bool):
        del node[key]
    elif isinstance(value, int):
        node[key] = rng.choice([value + 1, value - 1, value - 1, 0, 2 * value])
    elif isinstance(value, str):
        others = [x[at] for x, at in places if isinstance(x[at], str)]
        node[key] = _mutant_text(value, others, rng)
    elif isinstance(value, list) and value:
        node[key] = rng.choice([[], value[::-1], [*value, rng.choice(value)]])
    return tree


def _mutant_circuit(text, rng):
    """One signal is negated, or one latch has another reset."""
    header, *rows = (line.split() for line in text.splitlines())
    inputs, latches = int(header[2]), int(header[3])
    row = rows[at := rng.randrange(inputs, len(rows))]
    if at < inputs + latches and rng.random() < 0.5:
        row[2] = rng.choice(["0", "1", row[0]])
    else:
        column = 1 if at < inputs + latches else rng.randrange(len(row) > 1, len(row))
        row[column] = str(int(row[column]) ^ 1)
    return "".join(" ".join(each) + "\n" for each in [header, *rows])


def changed(content, rng):
    """The certificate with one change to its claim or to a file."""
    content = copy.deepcopy(content)
    claim, file = content["claim"], rng.choice(content["files"])
    if file["name"].endswith(".aag") and (claim["command"] != "unit" or rng.random() < 0.8):
        file["text"] = _mutant_circuit(file["text"], rng)
    elif "\nblock " in file["text"]:
        file["text"] = hierarchies.mutant(file["text"], rng)
    elif (chance := rng.random()) < 0.5 and claim["command"] != "unit":
        file["text"] = generators.mutant(file["text"], rng)
    elif chance < 0.6 and claim["command"] in ("transient", "fixed-points", "attractors"):
        claim["all_states"] = not claim.get("all_states")
    elif chance < 0.8 and (listed := claim.get("cycles") or claim.get("states")):
        # The best forgery of a list leaves out an entry together with its witness.
        at = rng.randrange(len(listed))
        del listed[at], content["facts"]["witnesses"][at : at + 1]
    else:
        content["claim"] = mutated(claim, rng)
    return content


# Trials.


def written(source, rng, engine="auto"):
    """The JSON of a certificate that a command has written, or else its reason for writing none."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "proof.cert")
        while True:
            case = SOURCES[source](rng)
            try:
                if source in ("programs", "in-binary", "halting", "circuit"):
                    if cases.truth_of(case)["verdict"] != "proved":
                        continue
                elif case.command == "prove":
                    files = [{"name": name, "text": x} for name, x in case.files.items()]
                    if not _holds(case.flags, files):
                        continue
                for name, text in case.files.items():
                    Path(folder, name).write_text(text)
                command = getattr(verifier, case.command.replace("-", "_"))
                paths, flags = [Path(folder, name) for name in case.files], dict(case.flags)
                if case.command == "arith" and paths:
                    flags["program"] = paths.pop()
                elif case.command == "translate":
                    flags["output"] = Path(folder, "out.bnl")
                with effort.limited(AS_IF_WIDE if source in WIDE_SOURCES else {}):
                    result = command(*paths, **flags, engine=engine, certificate=out)
            except InputError:
                continue
            assert result.verdict == "proved", case
            # So tiny a pair is often left to the engines, whose facts are of another kind.
            if source == "cut-points" and not (out.exists() and f'"{source}"' in out.read_text()):
                out.unlink(missing_ok=True)
                continue
            if result.certificate is None:
                return result.notes[-1].partition("was not written: ")[2]
            return json.loads(out.read_text())


@mock.patch.dict(FORMATS, generators.TINY_FORMATS)
@hosting.own_process()
def trial(number, sources, folder):
    """A tally of outcomes. A certificate on which the kernel fails is written into `folder`."""
    rng, tally = random.Random(f"certificates {number}"), Counter()
    source = rng.choice(sources)

    def record(outcome, content):
        tally[f"{source}: {outcome}"] += 1
        if "FAILED" in outcome:
            folder.mkdir(exist_ok=True)
            (folder / f"{number}-{tally.total()}.cert").write_text(json.dumps(content, indent=1))

    # Without conflicts to spend, the search splits even a small model into cases.
    with effort.limited({"attractors.conflicts": 0} if rng.random() < 0.5 else {}):
        real = written(source, rng, rng.choice(["auto", "auto", "sat", "bdd"]))
    if isinstance(real, str):
        record(f"none, as {real}", real)
        return tally
    is_good = is_true(real) and rejection(real) is None
    record("accepted" if is_good else "FAILED on a real certificate", real)
    content = real
    for _ in range(_CHANGES):
        content = changed(content if rng.random() < 0.3 else real, rng)
        try:
            if is_true(content):
                continue
        except TooLarge:
            continue
        except (InputError, KeyError, TypeError, ValueError):
            # A claim that makes no sense must be rejected as well.
            pass
        forged, content = content, real
        for _ in range(_FORGERIES_OF_A_CHANGE):
            try:
                record("rejected" if rejection(forged) else "FAILED by accepting", forged)
            except Exception as error:
                record(f"FAILED with {type(error).__name__}", forged)
            forged = forged | {"facts": mutated(forged["facts"], rng)}
    return tally

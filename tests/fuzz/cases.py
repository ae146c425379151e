"""Random questions, and their answers by brute force."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass, field

import boolean_forms
import brute_force
import foreign
import generators
import hierarchies
import pairs
from bnlogic.models.fixing import from_any_state
from bnlogic.translate.network_to_program import network_to_program
from support import model
from verifier import InputError
from verifier.formats.models import model_text


@dataclass(frozen=True)
class Case:
    kind: str
    command: str
    files: dict
    flags: dict = field(default_factory=dict)

    @property
    def models(self):
        models = [boolean_forms.product_model(*each) for each in self.files.items()]
        return list(map(from_any_state, models)) if self.flags.get("all_states") else models

    @property
    def references(self):
        """The models for brute force. Those of SC and of circuits owe nothing to the product."""
        anywhere = self.flags.get("all_states", False)
        return [
            boolean_forms.reference(name, text, anywhere) or each
            for (name, text), each in zip(self.files.items(), self.models, strict=True)
        ]

    def command_line(self, engine):
        words = [self.command, *self.files, "--engine", engine]
        for name, value in self.flags.items():
            words += [f"--{name.replace('_', '-')}"] + [str(value)] * (value is not True)
        return shlex.join(words)


def named(*texts):
    names = ["model"] if len(texts) == 1 else ["left", "right"]
    return {
        name + (".nn" if text.startswith("system") else ".bnl"): text
        for name, text in zip(names, texts, strict=True)
    }


def a_pair(kind, rng):
    files = named(*pairs.random_pair(kind, rng))
    return Case(kind, "equiv", files, {"first": rng.randint(1, 5)} if rng.random() < 0.3 else {})


def a_translation(kind, rng):
    network = generators.translatable(rng)
    program = model_text(network_to_program(model(network))[0])
    if (chance := rng.random()) < 0.3:
        network = generators.mutant(network, rng)
    elif chance < 0.85:
        program = generators.mutant(program, rng)
    program = generators.scrambled(program, rng) if rng.random() < 0.3 else program
    return Case(kind, "equiv", {"left.bnl": program, "right.nn": network})


def a_foreign_translation(kind, rng):
    network = generators.translatable(rng) if rng.random() < 0.15 else foreign.small_network(rng)
    program = foreign.random_translation(model(network), rng)
    program = foreign.mutant(program, rng) if rng.random() < 0.9 else program
    return Case(kind, "equiv", {"left.bnl": program, "right.nn": network})


def a_translation_with_blocks(kind, rng):
    network = hierarchies.network(rng)
    program = hierarchies.mutant(hierarchies.translation(model(network)), rng)
    return Case(kind, "equiv", {"left.bnl": program, "right.nn": network})


def a_long_run(kind, rng):
    (source,) = rng.choices(generators.FOR_DYNAMICS, [5, 5, 1, 2, 3])
    text = source(rng)
    if kind == "halting":
        at_rest = re.sub("attention .*", "attention fixpoint", text)
        return Case(kind, kind, named(at_rest if rng.random() < 0.7 else text))
    anywhere = source is generators.program and rng.random() < 0.3
    return Case(kind, kind, named(text), {"all_states": True} if anywhere else {})


def a_property(kind, rng):
    (source,) = rng.choices(generators.FOR_PROPERTIES, [60, 8, 2, 2, 1, 2])
    subject = model(text := source(rng))
    assume = generators.claim(rng, subject, subject.input_names) if rng.random() < 0.7 else "true"
    always = generators.claim(rng, subject, list(subject.names))
    return Case(kind, "prove", named(text), {"assume": assume, "always": always})


def a_form_pair(kind, rng):
    flags = {"first": rng.randint(1, 5)} if rng.random() < 0.2 else {}
    return Case(kind, "equiv", boolean_forms.random_pair(rng), flags)


def a_form_alone(kind, rng):
    files = dict([boolean_forms.random_file(rng)])
    command = rng.choice(["halting", "fixed-points", "attractors", "transient", "prove"])
    if command != "prove":
        anywhere = command != "halting" and rng.random() < 0.2
        return Case(kind, command, files, {"all_states": True} if anywhere else {})
    (subject,) = Case(kind, command, files).references
    assume = generators.claim(rng, subject, subject.input_names) if rng.random() < 0.5 else "true"
    always = generators.claim(rng, subject, list(subject.names))
    return Case(kind, command, files, {"assume": assume, "always": always})


def a_circuit(kind, rng):
    return Case(kind, "prove", {"circuit.aag": generators.aiger(rng)})


# Each with its weight. The rare ones cost a hundred times what the others do.
KINDS = {
    "programs": (a_pair, 325),
    "in-binary": (a_pair, 50),
    "networks": (a_pair, 15),
    "mixed": (a_pair, 15),
    "in-S": (a_pair, 15),
    "translation": (a_translation, 3),
    "foreign": (a_foreign_translation, 3),
    "blocks": (a_translation_with_blocks, 3),
    "halting": (a_long_run, 70),
    "fixed-points": (a_long_run, 50),
    "attractors": (a_long_run, 70),
    "transient": (a_long_run, 70),
    "property": (a_property, 117),
    "circuit": (a_circuit, 200),
    "sc-or-self-feeding-pair": (a_form_pair, 50),
    "sc-or-self-feeding": (a_form_alone, 70),
}


def random_case(rng, kinds):
    """A case and its truth."""
    (kind,) = rng.choices(kinds, [KINDS[each][1] for each in kinds])
    while True:
        try:
            return (case := KINDS[kind][0](kind, rng)), truth_of(case)
        except InputError:
            continue


def truth_of(case):
    """Fields of the right result. One that starts with `_` is no field, but helps the engines."""
    if case.kind == "circuit":
        circuit = brute_force.AsciiCircuit(case.files["circuit.aag"])
        return _verdict(circuit.earliest_bad_round() is None)
    if case.kind == "translation":
        return _verdict(not brute_force.differs(*case.models))
    if case.kind in ("foreign", "blocks"):
        return _verdict(not foreign.differs(*case.models))
    if case.kind == "mixed":
        agree, gap = pairs.mixed_truth(*case.models, case.flags.get("first"))
        return _verdict(agree) | {"_gap": gap}
    if case.command == "equiv":
        truth = brute_force.compare(*case.references, case.flags.get("first"))
        return _verdict(not truth.differences) | {"_gap": truth.gap}
    (subject,) = case.references
    if case.command == "prove":
        if not (runs := brute_force.admitted_runs(subject, case.flags["assume"])):
            raise InputError("no input has the assumption")
        failures = brute_force.failing_rounds(subject, case.flags["always"], runs)
        return _verdict(not any(failures.values()))
    truth = brute_force.long_run(subject)
    if case.command == "halting" and not all(brute_force.halts_on(subject, x) for x in truth.times):
        return _verdict(False)
    periods = dict(Counter(map(len, truth.basins)))
    fields = {"attractors": {"by_period": periods}, "fixed-points": {"count": periods.get(1, 0)}}
    return _verdict(True) | fields.get(case.command, {"time": max(truth.times.values())})


def _verdict(holds):
    return {"verdict": "proved" if holds else "refuted"}

"""`verify abnet predict` and `verify abnet export`."""

import os
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bnlogic.models.network import Network
from bnlogic.models.program import Program
from bnlogic.numbers.ieee import IeeeSystem
from bnlogic.numbers.system import Number
from verifier.abnet import bridge, rounded
from verifier.abnet.aggregation import Array, mean_network, patterns
from verifier.abnet.model import error_rate, linear_loss
from verifier.commands.abnet.training import origin_of
from verifier.commands.equiv import PairClaim, compare
from verifier.commands.extras import Extras, PathSpec
from verifier.commands.options import engine_choice
from verifier.commands.question import Question
from verifier.commands.writing import read_back
from verifier.errors import InputError, ToolFault
from verifier.formats.abnet_model import StoredModel, read_model
from verifier.formats.arguments.reading import Reading
from verifier.formats.arguments.systems import SystemSpec, system_of
from verifier.formats.files import check_outputs, write_atomically
from verifier.formats.models import extension, model_text, rule_text
from verifier.formats.names import nameable, quoted
from verifier.formats.tables.examples import examples_for, read_sheet
from verifier.results import AbnetExportResult, AbnetPredictResult, EquivResult, Verdict
from verifier.runtime.limits import Limits, MemorySpec
from verifier.runtime.session import Session
from verifier.runtime.supervision import Progress

_USUAL_SYSTEM = (24, 7, 2)
_FEW_FEATURES = 12


def abnet_predict(
    model: str | os.PathLike[str], data: str | os.PathLike[str], *, form: str = "compact"
) -> AbnetPredictResult:
    """The expected output for each row, or in the form "mean" the mean network's sign."""
    stored, notes = read_model(os.fspath(model)), list[str]()
    features, signs = _examples(stored, os.fspath(data), notes)
    outputs = stored.model.outputs(features, form)
    return AbnetPredictResult(
        outputs=tuple(outputs.tolist()),
        form=form,
        loss=None if signs is None else linear_loss(outputs, signs),
        error_rate=None if signs is None else error_rate(outputs, signs),
        positive=tuple(stored.columns.positive if stored.columns else ["+1"]),
        negative=tuple(stored.columns.negative if stored.columns else ["-1"]),
        notes=tuple(notes),
    )


def abnet_export(
    model: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    system: SystemSpec = _USUAL_SYSTEM,
    data: PathSpec = None,
    network: PathSpec = None,
    certificate: PathSpec = None,
    report: PathSpec = None,
    engine: str = "auto",
    timeout: float | None = None,
    memory: MemorySpec = None,
    progress: Progress | None = None,
) -> AbnetExportResult:
    """Write the mean network as .nn, or its layers after the first as a proved .bnl rule.

    `network` is where to write the network that the rule is proved against. The rows of `data`, by
    default the training table, are counted where rounding into `system` changes the prediction.
    """
    model, output, numbers, notes = (
        os.fspath(model),
        os.fspath(output),
        system_of(system),
        list[str](),
    )
    if extension(output) not in (".nn", ".bnl"):
        raise InputError("the output's kind is told by its extension: .nn or .bnl", output)
    if extension(output) == ".nn" and (network or certificate or report):
        raise InputError(
            "--network, --certificate and --report apply when the output is a rule (.bnl)"
        )
    if network is not None and extension(os.fspath(network)) != ".nn":
        raise InputError("--network writes a network, so the extension is .nn", os.fspath(network))
    outputs, inputs = (
        [os.fspath(x) for x in paths if x is not None]
        for paths in ((output, network, certificate, report), (model, data))
    )
    check_outputs(outputs, inputs)
    stored = read_model(model)
    names = [nameable(name) for name in stored.feature_names]
    whole = bridge.sign_network(stored.model.mean_layers, names, numbers)
    result = AbnetExportResult(file=output, system=(numbers.p, numbers.q, numbers.base))
    if (table := _training_table(stored, model) if data is None else os.fspath(data)) is None:
        notes.append("there are no rows on which to count what rounding changes; --data gives some")
    else:
        features, _ = _examples(stored, table, notes)
        ours = rounded.predictions(whole, len(stored.model.layers[0]), features)
        changed = int(np.sum(ours != stored.model.outputs(features, "mean")))
        result = replace(result, rows=len(features), changed=changed)
    if extension(output) == ".nn":
        write_atomically(output, model_text(whole, "The mean network of a trained model."))
        return replace(result, written=True, nodes=len(whole.nodes), notes=tuple(notes))

    later = bridge.later_network(stored.model.layers, numbers)
    truth = bridge.truth_table(later)
    rule, thresholds = _rule(later, truth), _thresholds(stored, whole, later)
    unrounded = mean_network(stored.model.layers[1:], patterns(len(later.inputs))) > 0
    if flipped := int(np.sum(unrounded != truth)):
        notes.append(
            f"rounding into {numbers} changes the rule on {flipped} of {len(truth)} patterns"
        )
    texts = (
        model_text(rule, _legend(stored, thresholds)),
        model_text(later, "The layers after the first."),
    )
    extras = Extras.of([], certificate=certificate, report=report)
    twin = "its later layers.nn" if network is None else os.fspath(network)
    proof = _RuleQuestion(
        names=(output, twin),
        texts=texts,
        choice=engine_choice(engine),
        limits=Limits.of(timeout, memory),
        extras=extras,
    ).ask(progress)
    if proof.verdict is Verdict.REFUTED:
        raise ToolFault(f"the rule is wrong, and was not written: {proof.counterexample}")
    for path, text in zip((output, network), texts, strict=True):
        if path is not None and proof.verdict is Verdict.PROVED:
            write_atomically(os.fspath(path), text)
    return replace(
        result,
        written=proof.verdict is Verdict.PROVED,
        rule=rule_text(rule, rule.printed[0]),
        thresholds={
            later.names[x]: thresholds[later.names[x]]
            for x in sorted(rule.sources(rule.printed[0]))
        },
        classes=tuple(_labels(stored)),
        proof=proof,
        notes=(*notes, *proof.notes),
    )


class TableRow(NamedTuple):
    row: list[Number]
    # The least and the greatest value of each feature in the row's table.
    spans: list[tuple[Number, Number]]


def explained_model(
    path: str, reading: Reading, data: str | None, row: int | None, notes: list[str]
) -> tuple[Network, list[str], TableRow | None]:
    """For `verify explain`: the mean network, the labels of −1 and +1, and the row,
    counted from 1.
    """
    if reading.order is not None or isinstance(reading.system, IeeeSystem):
        raise InputError("an ABNet model takes --system P,Q,B, and no --sum", path)
    stored, system = read_model(path), reading.system or system_of(_USUAL_SYSTEM)
    names = [nameable(name) for name in stored.feature_names]
    whole = replace(bridge.sign_network(stored.model.mean_layers, names, system), source=path)
    (network,) = Reading(reading.fix).applied([whole], notes)
    assert isinstance(network, Network)
    notes.append("this is about the mean network, the one without noise")
    if row is None:
        return network, _labels(stored), None
    if (table := data or _training_table(stored, path)) is None:
        raise InputError("the training table has moved or changed, so --row needs --data", path)
    features, _ = _examples(stored, table, notes)
    if not 1 <= row <= len(features):
        raise InputError(f"--row is from 1 to {len(features):,}", table)
    rows = (features[row - 1], features.min(axis=0), features.max(axis=0))
    own, least, greatest = ([bridge.member(system, x[at]) for at in network.inputs] for x in rows)
    return network, _labels(stored), TableRow(own, list(zip(least, greatest, strict=True)))


def _labels(stored: StoredModel) -> list[str]:
    columns = stored.columns
    return ["|".join(columns.negative), "|".join(columns.positive)] if columns else ["-1", "+1"]


def _examples(stored: StoredModel, path: str, notes: list[str]) -> tuple[Array, Array | None]:
    return examples_for(read_sheet(path, notes), stored.columns, stored.model.feature_count)


def _training_table(stored: StoredModel, model: str) -> str | None:
    """Read the table that the model was trained on, if it is still there and unchanged."""
    if stored.origin is None:
        return None
    path = os.path.normpath(
        os.path.join(os.path.dirname(os.path.realpath(model)), stored.origin.path)
    )
    unchanged = os.path.isfile(path) and origin_of(path, model).sha256 == stored.origin.sha256
    return path if unchanged else None


def _rule(later: Network, truth: list[bool]) -> Program:
    # Only this export needs BDDs, which are slow to import.
    from verifier.checks.rules.shortest import formula_for

    return bridge.rule_program(later, formula_for(truth))


def _thresholds(stored: StoredModel, whole: Network, later: Network) -> dict[str, str]:
    """For each bit of the rule, the test on the table's columns that it stands for, to six digits.
    Of many columns, those come first on which the model has the greatest weights.
    """
    count, tests = len(whole.inputs), {}
    for at, name in enumerate(later.input_names):
        neuron, learnt = whole.nodes[count + at].neuron, stored.model.layers[0][at, :-1]
        order = range(count) if count <= _FEW_FEATURES else np.argsort(-np.abs(learnt)).tolist()
        terms = [f"{float(neuron.weights[x]):.6g}*{quoted(whole.names[x])}" for x in order]
        total = terms[0] + "".join(f" - {x[1:]}" if x[0] == "-" else f" + {x}" for x in terms[1:])
        tests[name] = f"{total} > {float(-neuron.bias):.6g}"
    return tests


def _legend(stored: StoredModel, thresholds: dict[str, str]) -> str:
    minus, plus = map(nameable, _labels(stored))
    lines = [
        "The layers after the first of a trained model.",
        f"{bridge.OUTPUT} is true for {plus}, and false for {minus}.",
    ]
    return "\n".join(lines + [f"{name} is true if {test}" for name, test in thresholds.items()])


@dataclass(frozen=True, kw_only=True)
class _RuleQuestion(Question[EquivResult]):
    """Whether the rule is the later layers. Neither of the two is in a file yet."""

    names: tuple[str, str]
    texts: tuple[str, str]

    def draft(self) -> EquivResult:
        return EquivResult(verdict=Verdict.UNKNOWN, left=self.names[0], right=self.names[1])

    def decide(self, session: Session[Self, EquivResult]) -> None:
        rule, layers = map(read_back, self.names, self.texts)
        compare(session, rule, layers, PairClaim(), self.texts)

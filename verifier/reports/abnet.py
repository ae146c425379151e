"""The results of `verify abnet` as terminal text."""

import math
from collections.abc import Iterator

from verifier.reports.layout import Headline, Summary, counted, method_lines, note_lines, table
from verifier.results import AbnetExportResult, AbnetPredictResult, AbnetTrainResult

NAMES = {"abnet": "ABNet", "pbgnet": "PBGNet"}

_RULE_LENGTH, _TEST_LENGTH = 400, 240


def _upward(bound: float) -> str:
    return f"{math.ceil(bound * 10**4) / 10**4:.4f}"


def training_summary(result: AbnetTrainResult) -> Summary:
    word = "CERTIFIED" if result.certified else "UNCERTIFIED"
    claim = f"the expected error of a randomly drawn network is at most {_upward(result.bound)}"
    return Summary(Headline(word, claim), list(_training_details(result)), result.notes)


def _training_details(result: AbnetTrainResult) -> Iterator[str]:
    shape = f"{NAMES[result.method]}, {counted(result.layers, 'hidden layer')} of {result.width}"
    yield f"  network  {shape}, from epoch {result.epoch}, {result.seconds:.1f} s"
    sample = f"n = {result.n:,}, delta = {result.delta:.3g}"
    yield f"  bound    q = {result.train_loss:.4f}, KL = {result.kl:.1f}, {sample}"
    yield f"  train    loss {result.train_loss:.4f}, error {result.train_error:.4f}"
    if result.test_error is not None:
        rows = counted(result.test_rows, "row")
        yield f"  test     loss {result.test_loss:.4f}, error {result.test_error:.4f}, on {rows}"
    share = f"the network answers +1 on {result.positive_share:.1%}"
    yield f"  majority error {result.majority_error:.4f}; {share}"
    yield f"  wrote    {result.model}"
    if len(result.candidates) > 1:
        yield ""
        tried = [
            [NAMES[x.method], str(x.layers), str(x.width), _upward(x.bound), _share(x.test_error)]
            for x in result.candidates
        ]
        yield from (
            f"  {x}" for x in table([["method", "layers", "width", "bound", "test error"], *tried])
        )


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def prediction_lines(result: AbnetPredictResult) -> Iterator[str]:
    minus, plus = ("|".join(classes) for classes in (result.negative, result.positive))
    rows = [
        [str(at), f"{x:+.6f}", plus if x > 0 else minus] for at, x in enumerate(result.outputs, 1)
    ]
    yield from table([["row", "output", "class"], *rows])
    if result.loss is not None:
        yield ""
        yield f"against the labels: loss {result.loss:.4f}, error {result.error_rate:.4f}"
    yield from note_lines(result.notes)


def export_lines(result: AbnetExportResult) -> Iterator[str]:
    system = "({},{},{})".format(*result.system)
    if result.proof is None or result.rule is None:
        yield f"WROTE  {result.file}, the mean network in {system}, with {result.nodes:,} nodes"
        yield ""
    else:
        claim = f"{result.file} is equivalent in binary to the layers after the first, in {system}"
        yield f"PROVED  {claim}" if result.written else f"UNKNOWN  whether {claim}"
        yield ""
        yield f"  rule     {result.rule[:_RULE_LENGTH]}{' ...' * (len(result.rule) > _RULE_LENGTH)}"
        yield f"  where    y is true for {result.classes[1]}, and false for {result.classes[0]}"
        for name, test in result.thresholds.items():
            total, _, bound = test.rpartition(" > ")
            cut = max(total.rfind(sign, 0, _TEST_LENGTH) for sign in (" + ", " - "))
            total = f"{total[:cut]} ..." if len(total) > _TEST_LENGTH and cut > 0 else total
            yield f"           {name} is true if {total} > {bound}"
        yield from method_lines(result.proof)
        yield f"  wrote    {result.file if result.written else 'nothing'}"
    if result.rows is not None:
        rows = counted(result.rows, "row")
        yield f"  rounding changes the prediction on {result.changed:,} of {rows}"
    yield from note_lines(result.notes)

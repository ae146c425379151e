"""The report of a training run."""

from collections.abc import Sequence
from importlib.util import find_spec

from verifier.abnet.aggregation import Array
from verifier.abnet.training import Trained
from verifier.reports import html
from verifier.results import AbnetTrainResult


def training_page(
    result: AbnetTrainResult, trained: Trained, points: Array, signs: Array, names: Sequence[str]
) -> str:
    """Make the page of a training run. `points` and `signs` are some of the training rows, for its
    plots.
    """
    figures = {}
    if find_spec("matplotlib") is not None:
        from verifier.reports import plots

        drawn = {"Training": plots.learning_curve(trained.history, trained.epoch)}
        if len(names) == 2:
            drawn["What the network answers"] = plots.decision_maps(
                trained.model, points, signs, names
            )
        if len(result.candidates) > 1:
            drawn["The networks that were tried"] = plots.against_depth(result.candidates)
        figures = {title: plots.svg_of(figure) for title, figure in drawn.items()}
    words = html.wording(result)
    return html.framed(words["claim"], html.render("training.html", **words, figures=figures))

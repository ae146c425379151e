"""The plots of trained models, as SVG."""

import io
from collections import defaultdict
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verifier.abnet.aggregation import Array, patterns
from verifier.abnet.model import Aggregate
from verifier.reports.abnet import NAMES
from verifier.reports.layout import printable
from verifier.results import AbnetCandidate

# Past this width there are too many patterns to give each a map.
MAX_MAPPED_WIDTH = 4

_GRID = 120
_COLOURS = "RdBu"


def svg_of(figure: Figure) -> str:
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "plots"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def learning_curve(history: Sequence[tuple[float, float]], kept: int) -> Figure:
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.plot(history, label=["loss on the certified rows", "bound"])
    axes.axvline(kept, color="grey", linestyle=":", label="the epoch kept")
    axes.set(xlabel="epoch", ylim=(0, None))
    axes.legend()
    return figure


def decision_maps(model: Aggregate, points: Array, signs: Array, names: Sequence[str]) -> Figure:
    """Plot, for a model with two features: F, its sign, the mean network, and each pattern's part
    of an ABNet's F.
    """
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, (high - low) / 10, np.maximum(np.abs(high) / 10, 1))
    (left, bottom), (right, top) = low - margin, high + margin
    grid = np.stack(
        np.meshgrid(np.linspace(left, right, _GRID), np.linspace(bottom, top, _GRID)), -1
    )
    inputs, width = grid.reshape(-1, 2), len(model.layers[0])
    outputs = model.outputs(inputs)
    maps = {"F": outputs, "the sign of F": np.where(outputs > 0, 1, -1)}
    maps["the mean network"] = model.outputs(inputs, "mean")
    parts = {}
    if model.method == "abnet" and width <= MAX_MAPPED_WIDTH:
        shares = (model.first_layer(inputs) * model.pattern_values).T
        spelled = ("".join("+" if x > 0 else "−" for x in row) for row in patterns(width))
        parts = {f"pattern {x}": share for x, share in zip(spelled, shares, strict=True)}
    rows = -(-len(parts) // 4)
    figure = Figure(figsize=(9, 3 + 2.2 * rows), layout="constrained")
    layout = figure.add_gridspec(1 + rows, 12, height_ratios=[1.3, *[1] * rows])

    def draw(axes: Axes, title: str, values: Array) -> None:
        picture, extent = values.reshape(_GRID, _GRID), (left, right, bottom, top)
        # The scale is wider than the values, so that the points stand out.
        axes.imshow(
            picture, _COLOURS, vmin=-2, vmax=2, extent=extent, origin="lower", aspect="auto"
        )
        axes.set_title(title)

    for at, (title, values) in enumerate(maps.items()):
        draw(axes := figure.add_subplot(layout[0, 4 * at : 4 * at + 4]), title, values)
        x, y = points.T
        axes.scatter(x, y, s=4, c=signs, cmap=_COLOURS, vmin=-1, vmax=1, rasterized=True)
        axes.set_xlabel(printable(names[0])[:40], parse_math=False)
        axes.set_ylabel(printable(names[1])[:40] * (at == 0), parse_math=False)
    for at, (title, values) in enumerate(parts.items()):
        draw(
            axes := figure.add_subplot(layout[1 + at // 4, at % 4 * 3 : at % 4 * 3 + 3]),
            title,
            values,
        )
        axes.set(xticks=[], yticks=[])
    return figure


def against_depth(candidates: Sequence[AbnetCandidate]) -> Figure:
    """Plot one curve for each method and width. Candidates of one shape give a mean
    and a spread.
    """
    curves: dict[tuple[str, int], dict[int, list[AbnetCandidate]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for each in candidates:
        curves[each.method, each.width][each.layers].append(each)
    widths = sorted({width for _, width in curves})
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, field in zip(figure.subplots(1, 2), ("test_error", "bound"), strict=True):
        for (method, width), by_depth in sorted(curves.items()):
            depths, colour = sorted(by_depth), f"C{widths.index(width)}"
            values = [np.array([getattr(x, field) for x in by_depth[at]], float) for at in depths]
            mean, spread = np.array([[x.mean(), x.std()] for x in values]).T
            style, label = "o-" if method == "abnet" else "o:", f"{NAMES[method]}, width {width}"
            axes.plot(depths, mean, style, color=colour, label=label, markersize=3)
            axes.fill_between(
                depths, mean - spread, mean + spread, color=colour, alpha=0.12, linewidth=0
            )
        axes.set(xlabel="hidden layers", title=field.replace("_", " "))
        axes.set_xticks(sorted({each.layers for each in candidates}))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    return figure

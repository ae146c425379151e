"""The commands under `verify abnet`, and their flags."""

from collections.abc import Callable
from typing import Any

import click

import verifier
from verifier.cli.options import (
    INPUT,
    OUTPUT,
    certificate_option,
    check_options,
    json_option,
    report_option,
)
from verifier.cli.progress import progress_display


def _several(
    kind: click.ParamType[Any],
) -> Callable[[click.Context, click.Parameter, str], list[Any]]:
    return lambda context, parameter, text: [
        kind(x.strip(), parameter, context) for x in text.split(",")
    ]


def _choice(name: str, choices: str, text: str) -> Callable[[Any], Any]:
    kind = click.Choice(choices.split(), case_sensitive=False)
    return click.option(name, type=kind, default=choices.split()[0], help=text)


@click.group(context_settings={"show_default": True})
def abnet() -> None:
    """Sign networks with a certified bound on their expected error."""


@abnet.command()
@click.argument("data", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="MODEL.json", help="The model.")
@click.option(
    "--method",
    default="abnet",
    metavar="abnet|pbgnet",
    callback=_several(click.Choice(["abnet", "pbgnet"], case_sensitive=False)),
)
@click.option(
    "--layers",
    default="3",
    metavar="N,...",
    callback=_several(click.INT),
    help="Hidden layers. Of several, the best is kept.",
)
@click.option(
    "--width",
    default="4",
    metavar="N,...",
    callback=_several(click.INT),
    help="Neurons in each, 12 at most.",
)
@_choice("--objective", "bound loss", "What is minimised.")
@click.option(
    "--prior",
    type=click.Choice(["initial", "learnt"], case_sensitive=False),
    help="The initial weights, or weights learnt on half of the rows.  "
    "[default: initial, or learnt with --standardise if the features are far from size 1]",
)
@click.option(
    "--label", metavar="COLUMN", help="By name, or by number from 1.  [default: the last]"
)
@click.option("--positive", metavar="V,V,...", help="The labels that are +1.")
@click.option("--drop", metavar="COLUMN,...", help="Columns to leave out.")
@click.option("--epochs", default=100, help="At most so many.")
@click.option("--test-share", default=0.25, help="The share of rows kept for testing.")
@click.option("--seed", default=0)
@click.option("--batch", type=int, help="Rows in a step.")
@click.option("--rate", type=float, help="Adam's learning rate.")
@click.option("--warm-up", type=int, help="Epochs that minimise the loss alone.")
@click.option(
    "--standardise", is_flag=True, help="Scale each feature. Certified with --prior learnt."
)
@click.option("--beta", default=1.0, help="0 gives the biases no noise, and is uncertified.")
@click.option("--delta", default=0.05, help="The chance that the bound fails.")
@report_option
@json_option
def train(**arguments: Any) -> object:
    """Train on a table (.csv, .csv.gz or .npz), and bound the expected error."""
    with progress_display() as progress:
        return verifier.abnet_train(**arguments, progress=progress)


@abnet.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@_choice(
    "--form", "compact layered mean", "How the expected output is computed, or the mean network."
)
@json_option
def predict(**arguments: Any) -> object:
    """Give a model's output for each row of a table."""
    with progress_display():
        return verifier.abnet_predict(**arguments)


@abnet.command()
@click.argument("model", type=INPUT)
@click.option(
    "-o", "--output", type=OUTPUT, required=True, metavar="OUT", help="A .nn or .bnl file."
)
@click.option("--system", default="24,7,2", metavar="P,Q,B", help="The network's numbers.")
@click.option(
    "--data",
    type=INPUT,
    metavar="DATA",
    help="Rows on which to count what rounding changes.  [default: the training table]",
)
@click.option(
    "--network", type=OUTPUT, metavar="OUT.nn", help="Write what the rule is proved against."
)
@certificate_option
@check_options
def export(**arguments: Any) -> object:
    """Write the mean network, or its layers after the first as a proved Boolean rule."""
    with progress_display() as progress:
        return verifier.abnet_export(**arguments, progress=progress)

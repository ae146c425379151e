"""The commands `reach` and `screen`, and the flags that ask about phenotypes."""

from collections.abc import Callable
from typing import Any

import click

import verifier
from verifier.cli.options import (
    INPUT,
    OUTPUT,
    F,
    all_states_option,
    assume_option,
    check_options,
    fix_option,
    logits_option,
    reading_options,
    vcd_option,
)
from verifier.cli.progress import progress_display


def formula_option(*names: str, help: str, required: bool = False) -> Callable[[F], F]:
    """A flag that takes a formula. If it is given several times, all the formulas must hold."""
    return _joined_option(names, "\n", metavar="F", help=help, required=required)


def _names_option(name: str, help: str) -> Callable[[F], F]:
    return _joined_option([name], ",", metavar="A,B,...", help=help)


def _joined_option(names: Any, separator: str, **settings: Any) -> Callable[[F], F]:
    return click.option(
        *names,
        multiple=True,
        callback=lambda _, __, values: separator.join(values) if values else None,
        **settings,
    )


def phenotype_options(command: F) -> F:
    where = formula_option("--where", help="Only those with this formula true in every state.")
    show = _names_option("--show", "Group them by what these variables do.")
    by = _names_option("--by", "Tabulate the groups against these inputs.")
    return where(assume_option(show(by(logits_option(command)))))


@click.command()
@click.argument("file", type=INPUT)
@formula_option("--from", "from_", help="Only the start states of which this formula is true.")
@formula_option("--to", required=True, help="The formula that a run is to make true.")
@logits_option
@all_states_option
@reading_options
@vcd_option
@check_options
def reach(**arguments: Any) -> object:
    """Find the shortest run to a state. Exit status 1 means that there is none."""
    with progress_display() as progress:
        return verifier.reach(**arguments, progress=progress)


@click.command()
@click.argument("file", type=INPUT)
@formula_option("--ends-in", required=True, help="The formula that is to hold in every attractor.")
@click.option("--size", default=1, show_default=True, metavar="K", help="Sets of up to K.")
@click.option(
    "--only",
    type=click.Choice(["knock-outs", "over-expressions"], case_sensitive=False),
    help="Force variables only to 0, or only to 1.",
)
@_names_option("--among", "Force only these variables.")
@_names_option("--exclude", "Never force these variables.")
@assume_option
@all_states_option
@click.option("--csv", type=OUTPUT, metavar="OUT", help="Write the sets as a table.")
@fix_option
@check_options
def screen(**arguments: Any) -> object:
    """Find the knock-outs and over-expressions that force a phenotype."""
    with progress_display() as progress:
        return verifier.screen(**arguments, progress=progress)

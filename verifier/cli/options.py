"""Flags that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

# These tell `verify check` which arguments are files. The commands give the errors themselves.
INPUT, OUTPUT = click.Path(readable=False), click.Path(readable=False)

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, value: context.meta.update(json=value),
    help="Print one JSON object.",
)
fix_option = click.option(
    "--fix",
    multiple=True,
    callback=lambda _, __, values: ",".join(values),
    metavar="X=0,...",
    help="Hold variables constant, as in a knock-out.",
)
assume_option = click.option(
    "--assume",
    multiple=True,
    callback=lambda _, __, values: "\n".join(values) if values else None,
    metavar="F",
    help="Only the inputs of which this formula is true.",
)
logits_option = click.option(
    "--logits", is_flag=True, help="The claim is about the logits before an ONNX model's head."
)
all_states_option = click.option(
    "--all-states", is_flag=True, help="Start from every state, ignoring initial values."
)
limit_option = click.option(
    "--limit", default=20, show_default=True, metavar="N", help="List N at most. Counts are whole."
)
csv_option = click.option(
    "--csv", type=OUTPUT, metavar="OUT", help="Write the listed states as a table."
)
report_option = click.option(
    "--report", type=OUTPUT, metavar="OUT.html", help="Write a page that explains the result."
)
vcd_option = click.option(
    "--vcd", type=OUTPUT, metavar="OUT", help="Write the run behind the result as a waveform."
)
certificate_option = click.option(
    "--certificate", type=OUTPUT, metavar="OUT", help="Store the proof, for `verify recheck`."
)
export_option = click.option(
    "--export",
    type=OUTPUT,
    metavar="OUT",
    help="Write the question for other tools, as .aig or .cnf.",
)
# Nothing is cached between runs, but scripts that pass this flag keep working.
cache_option = click.option("--no-cache", is_flag=True, expose_value=False, hidden=True)


def rounding_options(command: F) -> F:
    orders = click.Choice(["fused", "sequential", "pairwise"], case_sensitive=False)
    sum_option = click.option(
        "--sum", type=orders, help="The order of an ONNX or IEEE network's sums."
    )
    approximate_option = click.option(
        "--approximate", is_flag=True, help="Read ONNX's Sigmoid and Tanh as piecewise polynomials."
    )
    return sum_option(approximate_option(command))


def reading_options(command: F) -> F:
    system_option = click.option(
        "--system",
        metavar="S",
        help="Round an ONNX or IEEE network into float64, float32, float16, bfloat16 or P,Q,B.",
    )
    return fix_option(system_option(rounding_options(command)))


def resource_options(command: F) -> F:
    timeout_option = click.option(
        "--timeout", type=float, metavar="SECONDS", help="Answer `unknown` after this time."
    )
    memory_option = click.option(
        "--memory", metavar="SIZE", help="Answer `unknown` rather than use more, as in 500M or 4G."
    )
    return timeout_option(memory_option(command))


def check_options(command: F) -> F:
    engines = click.Choice(["auto", "sat", "bdd"], case_sensitive=False)
    engine_option = click.option(
        "--engine", type=engines, default="auto", help="Which solvers may be used."
    )
    return json_option(report_option(resource_options(engine_option(cache_option(command)))))


def storing_options(command: F) -> F:
    return certificate_option(export_option(command))

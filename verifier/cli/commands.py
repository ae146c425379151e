"""The commands and their flags. Each is one call into the public API."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

import verifier
from verifier.cli.abnet import abnet
from verifier.cli.long_run import formula_option, phenotype_options, reach, screen
from verifier.cli.options import (
    INPUT,
    OUTPUT,
    all_states_option,
    assume_option,
    cache_option,
    certificate_option,
    check_options,
    csv_option,
    fix_option,
    json_option,
    limit_option,
    logits_option,
    reading_options,
    report_option,
    resource_options,
    rounding_options,
    storing_options,
    vcd_option,
)
from verifier.cli.progress import progress_display

R = TypeVar("R")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bnl-verify")
def verify() -> None:
    """Proofs about Boolean network logic (.bnl, .sc, .bnet) and neural networks (.nn, .onnx).

    Exit status: 0 proved, 1 refuted, 2 bad input, 3 unknown, 4 a fault of the tool.
    """


@verify.command()
@click.argument("file", type=INPUT)
@click.option("--input", default="", metavar="V", help="As in 001, -2,-0.9 or a=-2,b=-0.9.")
@click.option("--rounds", type=int, metavar="N", help="Run rounds 0 to N.  [default: 20]")
@click.option("--outputs", type=int, metavar="N", help="Run until N outputs, or a silent cycle.")
@click.option("--trace", is_flag=True, help="Show every round's state, and what was rounded.")
@click.option("--show", metavar="NAMES", help="Trace only these, as in h1,y or 'g5*'.")
@click.option("--as-program", is_flag=True, help="Run an AIGER file as a self-feeding circuit.")
@reading_options
@vcd_option
@json_option
def run(**arguments: Any) -> object:
    """Run a program or a network on one input."""
    with progress_display():
        return verifier.run(**arguments)


@verify.command()
@click.argument("file", type=INPUT)
@click.option(
    "--graph", type=OUTPUT, metavar="OUT", help="Write the dependency graph, as .dot or .svg."
)
@reading_options
@json_option
def info(**arguments: Any) -> object:
    """Show a file's inputs, outputs and measures."""
    with progress_display():
        return verifier.info(**arguments)


@verify.command()
@click.argument("source", type=INPUT)
@click.option(
    "-o",
    "--output",
    required=True,
    type=OUTPUT,
    metavar="OUT",
    help="A .nn, .bnl, .sc, .bnet, .aig or .aag file.",
)
@click.option(
    "--system",
    metavar="S",
    help="The network's numbers: P,Q,B, float64, float32, float16 or bfloat16.  "
    "[default: its own, or 4,2,2]",
)
@click.option(
    "--activation",
    type=click.Choice(["relu", "heaviside"], case_sensitive=False),
    help="The network's one activation.  [default: relu]",
)
@click.option("--blocks", is_flag=True, help="Write each operation of a network once, as a block.")
@click.option("--prove/--no-prove", default=True, help="Prove the result before it is written.")
@fix_option
@rounding_options
@storing_options
@check_options
def translate(**arguments: Any) -> object:
    """Translate a file, and prove the translation."""
    return _checked(verifier.translate, arguments)


@verify.command()
@click.argument("left", type=INPUT)
@click.argument("right", type=INPUT)
@click.option("--first", type=int, metavar="N", help="Claim the first N outputs only.")
@click.option("--by-name", is_flag=True, help="Pair inputs and outputs by name, not by position.")
@click.option("--rename", metavar="OLD=NEW,...|PREFIX", help="Pair by name after these changes.")
@assume_option
@click.option("--within", metavar="EPS", help="Outputs may differ by so much.")
@click.option("--same-argmax", is_flag=True, help="Only the place of the greatest output counts.")
@click.option("--round-inputs", is_flag=True, help="Round each input into each side's system.")
@logits_option
@reading_options
@storing_options
@vcd_option
@check_options
def equiv(**arguments: Any) -> object:
    """Prove that two files print the same outputs on every input."""
    return _checked(verifier.equiv, arguments)


@verify.command()
@click.argument("file", type=INPUT)
@click.argument("property", type=INPUT, required=False, metavar="[PROPERTY.vnnlib]")
@assume_option
@click.option(
    "--always",
    multiple=True,
    callback=lambda _, __, values: "\n".join(values) if values else None,
    metavar="F",
    help="The formula that is to hold in every output round.",
)
@formula_option("--ends-in", help="The formula that is to hold in every attractor.")
@click.option(
    "--around", type=INPUT, metavar="V", help="A point as 1,2,3, or a .npy or CSV of points."
)
@click.option(
    "--radius", metavar="EPS|max", help="Prove that the decision stays so far around each."
)
@click.option("--range", metavar="LO,HI", help="Around a point, inputs stay within these bounds.")
@logits_option
@reading_options
@certificate_option
@vcd_option
@click.option("--witness", type=OUTPUT, metavar="OUT", help="Write a circuit's AIGER witness.")
@check_options
def prove(**arguments: Any) -> object:
    """Prove a formula, a VNN-LIB property, or that an AIGER circuit is safe."""
    return _checked(verifier.prove, arguments)


@verify.command()
@click.argument("file", type=INPUT)
@click.option("--input", default="", metavar="V", help="As in 001, -2,-0.9 or a=-2,b=-0.9.")
@click.option("--claim", metavar="F", help="The decision is that F holds at the first output.")
@click.option("--ends-in", metavar="F", help="The decision is that F holds in the whole attractor.")
@click.option("--radius", metavar="EPS", help="Free inputs stay so near to their values.")
@click.option("--range", metavar="LO,HI", help="Free inputs stay between these.")
@assume_option
@click.option(
    "--contrast", is_flag=True, help="Also find a minimal change that flips the decision."
)
@click.option("--smallest", is_flag=True, help="Find a reason of least size.")
@click.option("--row", type=int, metavar="N", help="For an ABNet model: the input is this row.")
@click.option("--data", type=INPUT, help="The table of --row.  [default: the training table]")
@logits_option
@reading_options
@check_options
def explain(**arguments: Any) -> object:
    """Find the inputs that force a decision, and prove that they do."""
    return _checked(verifier.explain, arguments)


@verify.command()
@click.argument("file", type=INPUT)
@click.option("-o", "--output", required=True, type=OUTPUT, metavar="OUT", help="A .bnl file.")
@click.option("--bipolar", is_flag=True, help="The network's inputs are -1 and 1, not 0 and 1.")
@click.option("--claim", metavar="F", help="Print whether this formula on the nodes holds.")
@click.option("--argmax", is_flag=True, help="Print for each output whether it is the greatest.")
@logits_option
@reading_options
@check_options
def simplify(**arguments: Any) -> object:
    """Write a short program for a network on bits or a program, and prove it."""
    return _checked(verifier.simplify, arguments)


@verify.command()
@click.argument("operation", type=click.Choice(["add", "mul", "normalize", "activation", "fma"]))
@click.option("--system", metavar="P,Q,B", help="The numbers, or an IEEE format such as float32.")
@click.option(
    "--rounding",
    type=click.Choice(["nearest", "truncate"], case_sensitive=False),
    default="nearest",
    show_default=True,
)
@click.option("--raw", metavar="P,Q", help="The digits of a raw number.  [default: 2p+1,q+1]")
@click.option("--function", metavar="F", help="A built-in activation, or 'NAME(x) = ...'.")
@click.option(
    "--emit", type=OUTPUT, metavar="OUT", help="Write the built-in program to this .bnl file."
)
@click.option("--program", type=INPUT, metavar="FILE", help="Check this program or AIGER circuit.")
@click.option("--operands", metavar="A,B", help="The circuit's input ports for the operands.")
@click.option("--result", metavar="Z", help="The circuit's output port for the result.")
@click.option(
    "--tie",
    multiple=True,
    callback=lambda _, __, values: ",".join(values),
    metavar="X=0,...",
    help="Hold other inputs of the circuit constant.",
)
@click.option("--latency", type=int, metavar="N", help="The cycles until the circuit's result.")
@assume_option
@click.option("--reference", is_flag=True, help="Prove the reference circuit, not a program.")
@click.option("--prove/--no-prove", default=True, help="Prove the program before it is written.")
@storing_options
@vcd_option
@check_options
def arith(**arguments: Any) -> object:
    """Prove one-hot arithmetic, or an IEEE adder or multiplier."""
    return _checked(verifier.arith, arguments)


@verify.command()
@click.argument("file", type=INPUT)
@reading_options
@storing_options
@vcd_option
@check_options
def halting(**arguments: Any) -> object:
    """Decide whether every input halts, and in how many rounds."""
    return _checked(verifier.halting, arguments)


@verify.command()
@click.argument("file", type=INPUT)
@phenotype_options
@all_states_option
@limit_option
@csv_option
@reading_options
@certificate_option
@check_options
def fixed_points(**arguments: Any) -> object:
    """Count and list the fixed points."""
    return _checked(verifier.fixed_points, arguments)


@verify.command()
@click.argument("file", type=INPUT)
@click.option("--basins", is_flag=True, help="Count the start states that end in each.")
@phenotype_options
@all_states_option
@limit_option
@csv_option
@reading_options
@certificate_option
@check_options
def attractors(**arguments: Any) -> object:
    """Count and list the fixed points and cycles."""
    return _checked(verifier.attractors, arguments)


@verify.command()
@click.argument("file", type=INPUT)
@all_states_option
@reading_options
@certificate_option
@vcd_option
@check_options
def transient(**arguments: Any) -> object:
    """Find the most rounds that a run takes to reach its attractor."""
    return _checked(verifier.transient, arguments)


@verify.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("-k", "keyword", metavar="TEXT", help="Run the checks whose names contain this.")
@click.option("-j", "--jobs", type=int, metavar="N", help="Run N at a time.  [default: the cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Run them on this Dask cluster.")
@click.option("--junit", type=OUTPUT, metavar="OUT", help="Write the outcomes as JUnit XML.")
@check_options
def check(**arguments: Any) -> object:
    """Run the proof checks in spec files, or in folders of them."""
    from verifier.cli.ci import annotated, print_outcome

    as_json = click.get_current_context().meta["json"]
    arguments["on_outcome"] = None if as_json else print_outcome
    return annotated(lambda: _checked(verifier.check, arguments), as_json)


@verify.command()
@click.argument("certificate", type=INPUT)
@click.option(
    "--checker", metavar="PATH", help="A DRAT checker such as drat-trim, in place of ours."
)
@click.option(
    "--proofs", type=OUTPUT, metavar="FOLDER", help="Write each formula with its LRAT proof."
)
@json_option
@report_option
@resource_options
@cache_option
def recheck(**arguments: Any) -> object:
    """Check a stored proof. Exit status 1 means that it is rejected."""
    return _checked(verifier.recheck, arguments)


verify.add_command(abnet)
verify.add_command(reach)
verify.add_command(screen)


def _checked(command: Callable[..., R], arguments: dict[str, Any]) -> R:
    with progress_display() as progress:
        return command(**arguments, progress=progress)

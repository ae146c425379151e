"""The fuzzer's command. From the folder `tests`: python -m fuzz --help"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
from rich.progress import track

from fuzz import certificates, readers, trials
from fuzz.cases import KINDS

_BATCH = 250
_NAMES = list(KINDS | certificates.SOURCES)


def _batch(trial, numbers):
    return sum(map(trial, numbers), Counter())


@click.command()
@click.argument("target", type=click.Choice(["provers", "readers", "certificates"]))
@click.option("--cases", default=1000, help="How many.", show_default=True)
@click.option("--start", default=0, help="The number of the first.", show_default=True)
@click.option("--jobs", default=1, help="Processes.", show_default=True)
@click.option("--kind", "kinds", multiple=True, type=click.Choice(_NAMES), help="Only these.")
@click.option("--commands", default=0.1, help="The share of cases that the whole command gets too.")
@click.option("--failures", default="fuzz-failures", type=Path, help="Where failures are written.")
def main(target, cases, start, jobs, kinds, commands, failures):
    """Holds the provers against brute force, feeds the readers damaged files, or offers the
    kernel forged certificates.
    """
    trial = partial(readers.trial, folder=failures)
    known = certificates.SOURCES if target == "certificates" else KINDS
    if not known.keys() >= set(kinds := kinds or list(known)):
        raise click.BadParameter(f"the kinds of {target} are {', '.join(known)}")
    if target == "certificates":
        trial = partial(certificates.trial, sources=kinds, folder=failures)
    if target == "provers":
        trial = partial(trials.trial, kinds=kinds, command_share=commands, folder=failures)
    numbers = range(start, start + cases)
    batches = [numbers[at : at + _BATCH] for at in range(0, cases, _BATCH)]
    with ProcessPoolExecutor(jobs) as pool:
        tallies = pool.map(partial(_batch, trial), batches)
        shown = track(tallies, "fuzzing", len(batches), disable=not sys.stdout.isatty())
        tally = sum(shown, Counter())
    for what, count in sorted(tally.items()):
        click.echo(f"{count:>9,}  {what}")
    if failed := sum(count for what, count in tally.items() if "FAILED" in what):
        sys.exit(f"{failed:,} of {cases:,} cases failed; see {failures}")
    click.echo(f"{cases:,} cases, and none failed")


if __name__ == "__main__":
    main()

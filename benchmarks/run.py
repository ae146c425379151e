"""Runs the benchmarks, and writes docs/benchmarks.md from page.md and the results.

A part is a function from the data folder and a scratch folder to rows. It is stored as a file
in `results`, so that one part can be measured again and the page still be whole.
"""

import compileall
import contextlib
import importlib
import json
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import click
import jinja2
from harness import DOCS, machine

HERE = Path(__file__).resolve().parent
MODULES = [
    "equivalence", "arithmetic", "translation", "blocks", "foreign_designs",
    "dynamics", "circuits", "certificates", "published_certificates", "deployed",
    "designs", "competition", "reading", "abnet", "explanations",
]  # fmt: skip
PARTS = {
    f"{module}.{name}": part
    for module in MODULES
    for name, part in importlib.import_module(module).PARTS.items()
}


def _file(part):
    return HERE / "results" / f"{part}.json"


def measure_part(name, data):
    rows = []
    # ABC leaves files in the working directory.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for row in PARTS[name](data, Path(scratch)):
            click.echo(f"{name}: {' | '.join(map(str, row.values()))}")
            rows.append(row)
    store(name, rows)


def store(name, rows):
    lines = ",\n".join(json.dumps(row, default=str, ensure_ascii=False) for row in rows)
    _file(name).write_text(f'{{"machine": {json.dumps(machine())}, "rows": [\n{lines}\n]}}\n')


def rows_of(*parts):
    """The rows of the first part, each with the cells of others' rows that begin as it does."""
    first, *others = (json.loads(_file(part).read_text())["rows"] for part in parts)
    for other in others:
        by_label = {next(iter(row.values())): row for row in other}
        first = [row | by_label.get(next(iter(row.values())), {}) for row in first]
    return first


def table(rows):
    rows = list(rows)
    titles = list(dict.fromkeys(title for row in rows for title in row))
    lines = [titles, ["---"] * len(titles), *([row.get(x, "") for x in titles] for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def page():
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters["table"] = table
    return environment.from_string((HERE / "page.md").read_text()).render(
        rows=rows_of,
        long_runs=importlib.import_module("dynamics").summary(rows_of),
        competition=list(importlib.import_module("competition").summary(rows_of)),
        machines=sorted({json.loads(_file(part).read_text())["machine"] for part in PARTS}),
    )


@click.command(epilog=f"Parts: {', '.join(PARTS)}")
@click.argument("data", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("patterns", nargs=-1)
@click.option("--missing", is_flag=True, help="Only the parts that have no result yet.")
def main(data, patterns, missing):
    """Measures every part, or those that PATTERNS such as 'circuits.*' match, and writes the page.

    DATA has the folders bbm, aiger, onnx, vnncomp and abnet.
    """
    for source in ("verifier", "encodings"):
        # As pip would have, or each command might compile the source anew.
        compileall.compile_dir(HERE.parent / source, quiet=1)
    for pattern in patterns or ["*"]:
        if not (names := [name for name in PARTS if fnmatch(name, pattern)]):
            raise click.BadParameter(f"no part matches {pattern}")
        for name in names:
            if not (missing and _file(name).exists()):
                measure_part(name, data)
    if lacking := [name for name in PARTS if not _file(name).exists()]:
        raise click.ClickException(f"the page needs {', '.join(lacking)}; run with --missing")
    (DOCS / "benchmarks.md").write_text(page())


if __name__ == "__main__":
    main()

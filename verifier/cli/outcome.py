"""From whatever a command returns or raises, to its report and its exit status."""

import gc
import io
import os
import re
import sys
import traceback
from collections.abc import Callable

import click

from verifier.errors import InputError, ToolFault
from verifier.results import Status, SuiteResult, Verdict
from verifier.runtime.hosting import own_process

_CLOSED_PIPE = 141
_FLAGS_OF_OTHER_TOOLS = {
    "--(a?sync|update)": "Updates are always synchronous. "
    "What `fixed-points --all-states` finds is the same under any update order.",
    "--(knock|ko$|overexpress|mutat|perturb)": "To hold a variable constant, use --fix NAME=0.",
}


def execute(group: click.Group) -> int:
    arguments = sys.argv[1:]
    _prepare_process()
    # Known before the parser has run, since a usage error is reported as JSON too.
    as_json = "--json" in arguments

    def parse_and_run() -> object:
        try:
            return group.main(arguments, "verify", standalone_mode=False)
        except click.Abort:
            raise KeyboardInterrupt from None
        except SystemExit:
            # Where its help meets a closed pipe, click exits with 1, which here means `refuted`.
            return _CLOSED_PIPE
        except click.ClickException as error:
            hinted = _with_hint(error)
            if as_json:
                raise InputError(hinted.format_message()) from None
            hinted.show()
            return Status.BAD_INPUT

    with own_process():
        result, status = attempt(parse_and_run)
    if isinstance(result, int):
        return result
    shown, failure = attempt(lambda: _report(result, as_json, status))
    return shown if isinstance(shown, int) else _report(shown, as_json, failure)


def _with_hint(error: click.ClickException) -> click.ClickException:
    if isinstance(error, click.NoSuchOption):
        for pattern, hint in _FLAGS_OF_OTHER_TOOLS.items():
            if re.match(pattern, error.option_name):
                return click.UsageError(f"{error.message.rstrip('.')}. {hint}", error.ctx)
    return error


def attempt(command: Callable[[], object]) -> tuple[object, Status]:
    """The command's result, or the error to report in its place, and the exit status."""
    try:
        result = command()
    except InputError as error:
        return error, Status.BAD_INPUT
    except MemoryError as error:
        return InputError(str(error) or "out of memory"), Status.UNKNOWN
    except ToolFault as fault:
        return fault, Status.FAULT
    except Exception:
        return ToolFault(traceback.format_exc()), Status.FAULT
    if isinstance(result, SuiteResult):
        return result, result.status
    return result, Status[(getattr(result, "verdict", None) or Verdict.PROVED).name]


def _prepare_process() -> None:
    # Large files make millions of objects and next to no cycles.
    gc.set_threshold(1_000_000)
    sys.set_int_max_str_digits(0)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def under_github() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def inert(text: str, as_json: bool = False) -> str:
    """Break up what GitHub's runner would obey as a command: a line that starts with `::` or has
    `##[` in it.
    """
    if not under_github():
        return text
    text = text.replace("##[", r"#\u0023[" if as_json else "## [")
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text)


def _report(result: object, as_json: bool, status: int) -> int:
    if as_json:
        from verifier.reports.json import render
    else:
        from verifier.reports.terminal import render
    stream = sys.stderr if isinstance(result, Exception) and not as_json else sys.stdout
    try:
        print(inert(render(result), as_json), file=stream, flush=True)
    except OSError as error:
        # Python flushes once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"error: the report cannot be written: {error.strerror}", file=sys.stderr)
            return Status.BAD_INPUT
    return status

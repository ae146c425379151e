"""From whatever a command returns or raises, to its report and its exit status."""

import gc
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence

import click

from verifier.errors import InputError, ToolFault

BAD_INPUT, UNKNOWN, FAULT = 2, 3, 4
INTERRUPTED = 128 + signal.SIGINT

_STATUS_OF_VERDICT = {None: 0, "proved": 0, "refuted": 1, "unknown": UNKNOWN}


def execute(group: click.Group, arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    _prepare_process()
    # Known before the parser has run, since a usage error is reported as JSON too.
    as_json = "--json" in arguments
    try:
        result = group.main(arguments, "verify", standalone_mode=False)
        if isinstance(result, int):
            return result
        return _report(result, as_json, _STATUS_OF_VERDICT[getattr(result, "verdict", None)])
    except click.ClickException as error:
        if as_json:
            return _report(InputError(error.format_message()), as_json, BAD_INPUT)
        error.show()
        return BAD_INPUT
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except InputError as error:
        return _report(error, as_json, BAD_INPUT)
    except MemoryError:
        return _report(InputError("out of memory"), as_json, UNKNOWN)
    except ToolFault as fault:
        return _report(fault, as_json, FAULT)
    except Exception:
        return _report(ToolFault(traceback.format_exc()), as_json, FAULT)


def _prepare_process() -> None:
    # Large files make millions of objects and next to no cycles.
    gc.set_threshold(1_000_000)
    sys.set_int_max_str_digits(0)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _report(result: object, as_json: bool, status: int) -> int:
    if as_json:
        from verifier.reports.json import render
    else:
        from verifier.reports.terminal import render
    stream = sys.stderr if isinstance(result, Exception) and not as_json else sys.stdout
    try:
        print(render(result), file=stream, flush=True)
    except OSError as error:
        # Python flushes once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"error: the report cannot be written: {error.strerror}", file=sys.stderr)
            return BAD_INPUT
    return status

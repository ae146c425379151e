"""A check's command line as a job, read by the parser of `verify` itself."""

import os
from typing import Any

import click

from verifier.cli.commands import verify
from verifier.cli.options import INPUT, OUTPUT
from verifier.errors import InputError
from verifier.formats.names import suggestion
from verifier.formats.spec import Spec
from verifier.runtime.limits import MemorySpec
from verifier.suite.jobs import Job


def job_of(
    spec: Spec, timeout: float | None, engine: str, wants_html: bool, memory: MemorySpec = None
) -> Job:
    """Parse the check's command line. `timeout`, `engine` and `memory` hold where the check does
    not name its own.
    """
    command: click.Command = verify
    path, arguments = list[str](), list(spec.arguments)
    try:
        while isinstance(command, click.Group):
            name, known = arguments.pop(0) if arguments else "", command.commands
            if name not in known or name == "check":
                hint = "" if name in known else suggestion(name, list(known))
                raise click.UsageError(f"`{name}` is no command that a check can run{hint}")
            command = known[name]
            path.append(name)
        context = command.make_context(path[-1], arguments, help_option_names=[])
    except click.ClickException as error:
        raise InputError(error.format_message(), spec.file, spec.line) from None
    values: dict[str, Any] = context.params
    own = [x for x in (spec.timeout, values.get("timeout")) if x is not None]
    seconds = min(own, default=timeout)
    if "timeout" in values:
        values["timeout"] = seconds
    if "memory" in values and values["memory"] is None:
        values["memory"] = memory
    if context.get_parameter_source("engine") is click.core.ParameterSource.DEFAULT:
        values["engine"] = engine

    def given(kind: click.ParamType[Any]) -> list[str]:
        return [x.name for x in command.params if x.type is kind and x.name and values[x.name]]

    folder = os.path.dirname(os.path.abspath(spec.file))
    function = "_".join(path).replace("-", "_")
    return Job(function, values, given(INPUT), given(OUTPUT), folder, seconds, wants_html)

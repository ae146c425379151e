"""Spec files: TOML, with a table `[[check]]` for each command line that CI is to run."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from verifier.errors import InputError
from verifier.formats.files import Source, read_source
from verifier.formats.names import suggestion

_COMMAND_LINE = 'a command line, such as "equiv a.bnl b.nn"'
_Expectation = Literal["proved", "refuted", "unknown", "none"]


class _Check(msgspec.Struct, forbid_unknown_fields=True):
    """One [[check]] table. Each description completes the message "`key` is …"."""

    name: Annotated[str, Meta(description="text")] = ""
    run: Annotated[str, Meta(description=_COMMAND_LINE, pattern=r"\A[^\x00]*\Z")] = ""
    expect: Annotated[
        _Expectation | None, Meta(description=f"one of {', '.join(get_args(_Expectation))}")
    ] = None
    timeout: Annotated[
        Annotated[float, Meta(gt=0, lt=1e300)] | None,
        Meta(description="a number of seconds above 0"),
    ] = None
    result: Annotated[
        dict[str, Any], Meta(description="a table of JSON fields, such as { count = 2 }")
    ] = {}


_DESCRIPTIONS = {x.name: x.type.__metadata__[0].description for x in msgspec.structs.fields(_Check)}
# msgspec names the key at fault in one of these two ways.
_FAULTY_KEY = re.compile(r"Object contains unknown field `(.*)`$|.* - at `\$\.(\w+)", re.DOTALL)
_HEADER = re.compile(r"""\s*\[\[\s*["']?check["']?\s*\]\]""")
_PLACE = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)$")


@dataclass(frozen=True)
class Spec:
    file: str
    line: int | None
    name: str
    run: str
    arguments: list[str]
    # None is `proved` for a command that gives verdicts, and else `none`.
    expect: str | None
    timeout: float | None
    result: dict[str, Any]


def find_specs(paths: Sequence[str], notes: list[str]) -> list[Spec]:
    """Read the checks of the spec files among `paths`, and of those in the folders among them."""
    specs = []
    for file, in_folder in spec_files(paths).items():
        source = read_source(file)
        if in_folder and is_foreign(source):
            notes.append(f"{file} has no [[check]], and was passed over")
        else:
            specs += read_specs(source)
            notes += source.notes
    return specs


def spec_files(paths: Sequence[str]) -> dict[str, bool]:
    """Each file once, and whether it was only found in a folder, where it may be another tool's."""
    files: dict[tuple[str, str], tuple[str, bool]] = {}
    for path in paths:
        for file in _toml_files(path) if os.path.isdir(path) else [path]:
            # One file linked into two folders speaks of other models in each.
            key = os.path.realpath(os.path.dirname(file)), os.path.realpath(file)
            if key not in files or file == path:
                files[key] = file, file != path
    return dict(files.values())


def _toml_files(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be read: {error.strerror}", error.filename)

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if os.path.realpath(parent) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(".toml") and not name.startswith("."):
                yield os.path.normpath(os.path.join(parent, name))


def is_foreign(source: Source) -> bool:
    """Whether the file has nothing that could be a check, not even a misspelt one."""
    for key, value in _tables(source).items():
        entries = value if isinstance(value, list) else [value]
        commands = any(isinstance(each, dict) and "run" in each for each in entries)
        if commands or key in ("check", "run") or suggestion(key, ["check"]):
            return False
    return True


def read_specs(source: Source) -> list[Spec]:
    tables = _tables(source)
    for key in tables:
        if key != "check":
            hint = suggestion(key, ["check"]) or "; a spec file has only [[check]] tables"
            raise _error(source, f"unknown key `{key}`{hint}", key)
    checks = tables.get("check", [])
    if not isinstance(checks, list) or not all(isinstance(each, dict) for each in checks):
        raise _error(source, "a check is a table under [[check]], with double brackets", "check")
    if not checks:
        raise InputError("there is no [[check]] in the file", source.name)
    headers = [at for at, line in enumerate(source.lines, 1) if _HEADER.match(line)]
    if len(headers) != len(checks):
        headers = [at for at, x in enumerate(source.lines, 1) for _ in re.findall(r"\brun\s*=", x)]
    lines = headers if len(headers) == len(checks) else [None] * len(checks)
    return [_spec(source, line, table) for line, table in zip(lines, checks, strict=True)]


def _tables(source: Source) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(source.lines))
    except RecursionError:
        raise InputError("this is no TOML: it is nested too deeply", source.name) from None
    except ValueError as error:
        place = _PLACE.search(str(error))
        line, column = map(int, place.groups() if place and place[1] else (len(source.lines), 1))
        hint = "; TOML needs straight quotes" * bool(set(source.lines[line - 1]) & set("“”‘’"))
        raise source.error(
            f"this is no TOML: {_PLACE.sub('', str(error))}{hint}", line, column
        ) from None


def _spec(source: Source, line: int | None, table: dict[str, Any]) -> Spec:
    check = _validated(source, line, table)
    try:
        arguments = shlex.split(check.run)
    except ValueError as error:
        raise _error(source, f"`run` cannot be read: {str(error).lower()}", "run", line) from None
    arguments = arguments[1:] if arguments[:1] == ["verify"] else arguments
    if not arguments:
        raise _error(source, f"a check needs `run`, {_COMMAND_LINE}", "", line)
    run = shlex.join(arguments)
    name = check.name or run
    return Spec(source.name, line, name, run, arguments, check.expect, check.timeout, check.result)


def _validated(source: Source, line: int | None, table: dict[str, Any]) -> _Check:
    try:
        check = msgspec.convert(table, _Check)
        # TOML has dates, which JSON lacks.
        json.dumps(check.result)
    except msgspec.ValidationError as error:
        found = _FAULTY_KEY.match(str(error))
        key = found[1] or found[2] or "" if found else ""
    except (TypeError, RecursionError):
        key = "result"
    else:
        return check
    if key in _DESCRIPTIONS:
        raise _error(source, f"`{key}` is {_DESCRIPTIONS[key]}", key, line)
    hint = suggestion(key, list(_DESCRIPTIONS)) or f"; the keys are {', '.join(_DESCRIPTIONS)}"
    raise _error(source, f"unknown key `{key}`{hint}", key, line)


def _error(source: Source, message: str, key: str, start: int | None = None) -> InputError:
    """An error at the key's first mention from line `start` on, since tomllib keeps no places."""
    pattern = re.compile(rf"""(?:^|[\[{{,])\s*["']?({re.escape(key)})["']?\s*[=.\]]""")
    for line in range(start or 1, len(source.lines) + 1 if key else 0):
        if found := pattern.search(source.lines[line - 1]):
            return source.error(message, line, found.start(1) + 1)
    return source.error(message, start or 1, 1)

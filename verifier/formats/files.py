"""Text in and out of files: encodings on the way in, atomic replacement on the way out."""

import gzip
import io
import json
import math
import os
import secrets
import shutil
import stat
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import charset_normalizer

from verifier.errors import InputError

MAX_FILE_BYTES = 2**31
MAX_UNPACKED_BYTES = 2**27

# A file that is not Unicode is read in the first of these that has all of its bytes.
_LEGACY_ENCODINGS = {"cp1252": "Windows-1252", "latin_1": "Latin-1"}


@dataclass
class Source:
    """The lines of a file, and what its reader wants the user to know about it."""

    name: str
    lines: list[str]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_text(cls, name: str, text: str) -> "Source":
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return cls(name, text.split("\n"))

    def error(self, message: str, line: int, column: int) -> InputError:
        return InputError(message, self.name, line, column, self.lines[line - 1])


class HeldFile(str):
    """The name of a file that is in memory, with its content. It goes wherever a path goes, to
    other processes too, and `read_bytes` answers from it.
    """

    data: bytes
    # Whether the file is always read as with `--approximate`.
    approximate: bool

    def __new__(cls, name: str, data: bytes = b"", approximate: bool = False) -> Self:
        held = super().__new__(cls, name)
        held.data, held.approximate = data, approximate
        return held


def read_bytes(path: str) -> bytes:
    if isinstance(path, HeldFile):
        return path.data
    try:
        if os.path.getsize(path) > MAX_FILE_BYTES:
            raise InputError(f"the file is past the limit of {MAX_FILE_BYTES >> 30} GiB", path)
        with open(path, "rb") as file:
            return file.read()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {_reason(error)}", path) from None


def read_unpacked(path: str) -> bytes:
    """Read a file as `read_bytes` does, and unpack it if its name ends in .gz."""
    data = read_bytes(path)
    if not path.lower().endswith(".gz"):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be unpacked: {_reason(error)}", path) from None
    if len(data) > MAX_UNPACKED_BYTES:
        raise InputError(f"unpacked, it is past the limit of {MAX_UNPACKED_BYTES >> 20} MiB", path)
    return data


def read_source(path: str) -> Source:
    return decoded(path, read_bytes(path))


def decoded(path: str, data: bytes) -> Source:
    """Turn a file's bytes into its lines, with a note if the file is not Unicode."""
    unicode = json.detect_encoding(data).removesuffix("-sig")
    # Only validity may decide. Judged as prose, a UTF-8 formula can pass for Windows-1252, so the
    # sample that charset-normalizer judges is one byte.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=[unicode, *_LEGACY_ENCODINGS]
    )[0]
    source = Source.of_text(path, str(match))
    if legacy := _LEGACY_ENCODINGS.get(match.encoding):
        source.notes.append(f"{path} is not UTF-8 and was read as {legacy}")
        _refuse_damaged_unicode(path, data)
    return source


def _refuse_damaged_unicode(path: str, data: bytes) -> None:
    """A file that begins as Unicode and is not valid throughout is damaged, not a legacy file."""
    if (declared := json.detect_encoding(data)) != "utf-8":
        before = Source.of_text(path, data.decode(declared, "replace").partition("\ufffd")[0])
        name = declared.removesuffix("-sig").upper()
        message = f"these bytes are not {name}; save the file again as UTF-8"
        raise before.error(message, len(before.lines), len(before.lines[-1]) + 1)


def check_writable(path: str, *inputs: str) -> None:
    """Refuse, before any long work, a path that cannot be written or that would lose an input."""
    if isinstance(path, HeldFile):
        raise InputError("a model cannot be written to; an output is a path", path)
    with _writing(path):
        if _is_stream(path):
            return
        target = Path(os.path.realpath(path))
        if target.is_dir() or path.endswith(("/", os.sep)):
            raise InputError("cannot be written: it is a folder", path)
        if not target.parent.is_dir():
            raise InputError("cannot be written: its folder does not exist", path)
        if target.exists() and any(os.path.exists(x) and target.samefile(x) for x in inputs):
            raise InputError("the output would replace the input; choose another name", path)
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError("cannot be written: it is read-only", path)
        if not os.access(target.parent, os.W_OK):
            raise InputError("cannot be written: its folder is read-only", path)


def check_outputs(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    """Apply `check_writable` to each output, and refuse two outputs that are one regular file."""
    places = set()
    for path in outputs:
        check_writable(path, *inputs)
        place = os.path.normcase(os.path.realpath(path))
        if place in places and not _is_stream(path):
            raise InputError("two outputs have this one name", path)
        places.add(place)


def write_atomically(path: str, content: str | bytes) -> None:
    """Write one output, as `write_all` does."""
    write_all({path: content})


def write_all(contents: Mapping[str, str | bytes]) -> None:
    """Write each content to its path, or raise InputError and leave every regular file as it was.

    A regular file is replaced in one step. It keeps its permissions and the symbolic links to it.
    A device, a pipe or an open descriptor such as /dev/stdout is written through. That cannot be
    undone, so it happens only when all regular files are in place.
    """
    check_outputs(list(contents), ())
    data = {
        path: content if isinstance(content, bytes) else content.encode(errors="replace")
        for path, content in contents.items()
    }
    streams = [path for path in data if _is_stream(path)]
    files = {path: _Replacement(path) for path in data if path not in streams}
    with ExitStack() as cleanup, ExitStack() as undo:
        for path, file in files.items():
            cleanup.callback(file.clean_up)
            with _writing(path):
                file.prepare(data[path], keep_old=len(data) > 1)
        for path, file in files.items():
            with _writing(path):
                file.commit()
            undo.callback(file.roll_back)
        for path in streams:
            with _writing(path):
                _write_through(path, data[path])
        undo.pop_all()


class _Replacement:
    """The new content of a regular file, which waits beside the file until it is committed."""

    def __init__(self, path: str) -> None:
        self._target = Path(os.path.realpath(path))
        self._existed = self._target.exists()
        stem = f".verify-{secrets.token_hex(6)}"
        self._draft, self._backup = (self._target.with_name(stem + x) for x in (".new", ".old"))

    def prepare(self, data: bytes, keep_old: bool) -> None:
        with open(self._draft, "xb") as file:
            if self._existed:
                self._copy_permissions()
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if self._existed and keep_old:
            try:
                os.link(self._target, self._backup)
            except OSError:
                # Some file systems have no hard links.
                shutil.copy2(self._target, self._backup)

    def _copy_permissions(self) -> None:
        status = self._target.stat()
        if sys.platform != "win32":
            # Any user may choose among their own groups, but only root may give a file away.
            with suppress(OSError):
                os.chown(self._draft, -1, status.st_gid)
                os.chown(self._draft, status.st_uid, -1)
        shutil.copymode(self._target, self._draft)

    def commit(self) -> None:
        os.replace(self._draft, self._target)

    def roll_back(self) -> None:
        with suppress(OSError):
            if self._existed:
                os.replace(self._backup, self._target)
            else:
                self._target.unlink()

    def clean_up(self) -> None:
        for path in (self._draft, self._backup):
            with suppress(OSError):
                path.unlink()


def _is_stream(path: str) -> bool:
    """Whether the path is a device, a pipe or an open descriptor, which must not be replaced."""
    try:
        mode = os.stat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    return not stat.S_ISDIR(mode) and (not stat.S_ISREG(mode) or _descriptor(path) is not None)


def _descriptor(path: str) -> int | None:
    """The open descriptor that a path such as /dev/stdout or /dev/fd/3 names, if it names one."""
    folder, name = os.path.split(path)
    if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
        return int(name)
    return _descriptor(os.path.join(folder, os.readlink(path))) if os.path.islink(path) else None


def _write_through(path: str, data: bytes) -> None:
    descriptor = _descriptor(path)
    if descriptor == 1 and sys.stdout:
        sys.stdout.flush()
    # Opening /dev/stdout by its name would truncate a file that the shell redirected it to.
    with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
        stream.write(data)


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be written: {_reason(error)}", path) from None


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()

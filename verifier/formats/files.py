"""Text in and out of files: encodings on the way in, atomic replacement on the way out."""

import codecs
import os
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from verifier.errors import InputError

MAX_FILE_BYTES = 2**31

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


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


def read_bytes(path: str) -> bytes:
    try:
        if os.path.getsize(path) > MAX_FILE_BYTES:
            raise InputError(f"the file is past the limit of {MAX_FILE_BYTES >> 30} GiB", path)
        with open(path, "rb") as file:
            return file.read()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {_reason(error)}", path) from None


def read_source(path: str) -> Source:
    return decoded(path, read_bytes(path))


def decoded(path: str, data: bytes) -> Source:
    encoding, data = _encoding_of(data)
    try:
        return Source.of_text(path, data.decode(encoding or "utf-8"))
    except UnicodeDecodeError as error:
        if encoding is not None:
            before = Source.of_text(path, data[: error.start].decode(encoding, "replace"))
            message = f"these bytes are not {encoding.upper()}; save the file again as UTF-8"
            raise before.error(message, len(before.lines), len(before.lines[-1]) + 1) from None
    source = Source.of_text(path, data.decode("cp1252", "replace"))
    source.notes.append(f"{path} is not UTF-8 and was read as Windows-1252")
    return source


def _encoding_of(data: bytes) -> tuple[str | None, bytes]:
    """The encoding that the bytes declare or betray, and the bytes after any byte-order mark."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding, data[len(mark) :]
    even, odd = data[0:512:2].count(0), data[1:512:2].count(0)
    if 8 * max(even, odd) > len(data[:512]):
        return ("utf-16-be" if even > odd else "utf-16-le"), data
    return None, data


def check_writable(path: str, *inputs: str) -> None:
    """Refuse, before any long work, a path that cannot be written or that would lose an input."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError("cannot be written: it is a folder", path)
    if not target.parent.is_dir():
        raise InputError("cannot be written: its folder does not exist", path)
    if target.exists() and any(os.path.exists(name) and target.samefile(name) for name in inputs):
        raise InputError("the output would replace the input; choose another name", path)


def check_outputs(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    places = [os.path.realpath(path) for path in outputs]
    for path, place in zip(outputs, places, strict=True):
        check_writable(path, *inputs)
        if places.count(place) > 1:
            raise InputError("two outputs have this one name", path)


def write_atomically(path: str, content: str | bytes) -> None:
    """Afterwards the file is either whole or as it was."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
    try:
        try:
            with open(draft, "xb") as file:
                file.write(
                    content if isinstance(content, bytes) else content.encode(errors="replace")
                )
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {_reason(error)}", path) from None


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()

"""`--timeout` and `--memory`."""

import re
from decimal import Decimal
from typing import NamedTuple

from verifier.errors import InputError

# Megabytes, or text such as "500M" or "4 GiB".
MemorySpec = float | str | None

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,20})?) *(?:([kmgt])(i?)b?)?", re.IGNORECASE)


class Limits(NamedTuple):
    seconds: float | None
    bytes: int | None

    @classmethod
    def of(cls, timeout: float | None, memory: MemorySpec) -> "Limits":
        if timeout is not None and not timeout > 0:
            raise InputError("--timeout is a number of seconds above 0")
        if memory is None:
            return cls(timeout, None)
        size = _SIZE.fullmatch(str(memory).strip())
        if size is None or not Decimal(size[1]):
            raise InputError(
                "--memory is a size above 0, such as 500M or 4G; a plain number is in MB"
            )
        unit = (1024 if size[3] else 1000) ** " kmgt".index((size[2] or "m").lower())
        return cls(timeout, int(Decimal(size[1]) * unit))

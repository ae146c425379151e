"""The argument of `--system`."""

from bnlogic.numbers.ieee import FORMATS, AnySystem
from bnlogic.numbers.system import System
from verifier.errors import InputError

SystemSpec = str | tuple[int, int, int]


def wholes(given: str | tuple[int, ...], count: int, complaint: str) -> list[int]:
    parts = given.strip("() ").replace(",", " ").split() if isinstance(given, str) else given
    if len(parts) != count or not all(str(x).isdecimal() and len(str(x)) < 100 for x in parts):
        raise InputError(complaint)
    return list(map(int, parts))


def any_system_of(system: SystemSpec) -> AnySystem:
    if isinstance(system, str) and system.strip()[:1].isalpha():
        if (name := system.strip().lower()) not in FORMATS:
            raise InputError(f"--system is P,Q,BASE, or one of {', '.join(FORMATS)}")
        return FORMATS[name]
    return system_of(system)


def system_of(system: SystemSpec) -> System:
    try:
        return System(
            *wholes(system, 3, "--system is three whole numbers, P,Q,BASE, such as 4,2,2")
        )
    except ValueError as error:
        raise InputError(f"--system: {error}") from None

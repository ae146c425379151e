"""The process that supervises a host's checks. `hosting` starts it, and says why it is needed."""

import gc
import io
import multiprocessing.connection
import os
import pickle
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, Self, TypeVar

from verifier.errors import InputError, ToolFault
from verifier.runtime import workers
from verifier.runtime.limits import Limits
from verifier.runtime.supervision import Channel, Reply, supervise

T = TypeVar("T")

_SECONDS_BETWEEN_LOOKS = 1.0


@dataclass(frozen=True)
class Order(Generic[T]):
    work: Callable[[Channel[T]], T]
    default: T
    limits: Limits


@dataclass(frozen=True)
class Surroundings:
    """What the host may change between two calls, and a check must see as the host does."""

    # The host's working folder, or None if that has been deleted.
    folder: str | None
    environment: dict[str, str]
    search_path: list[str]

    @classmethod
    def here(cls) -> Self:
        folder = None
        with suppress(FileNotFoundError):
            folder = os.getcwd()
        return cls(folder, dict(os.environ), [x for x in map(str, sys.path) if os.path.isabs(x)])

    def enter(self) -> None:
        for name in os.environ.keys() - self.environment.keys():
            del os.environ[name]
        os.environ.update(self.environment)
        tempfile.tempdir = None
        sys.path += [entry for entry in self.search_path if entry not in sys.path]
        try:
            os.chdir(self.folder or "")
        except OSError:
            # The host finds no file by a relative path either.
            with tempfile.TemporaryDirectory() as nowhere:
                os.chdir(nowhere)


def serve(handle: int) -> None:
    """Answer each order on the connection with its progress as text, then a `Reply` or an error."""
    if sys.platform == "win32":
        host = multiprocessing.connection.PipeConnection(handle)
    else:
        host = multiprocessing.connection.Connection(handle)
        # A process inherits which signals are ignored or blocked.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
    parent = os.getppid()

    def host_has_spoken(seconds: float = 0.0) -> bool:
        """Whether the host has sent something. Raises EOFError if it has died, even where a forked
        copy of it keeps the connection open.
        """
        if os.getppid() != parent:
            raise EOFError
        return host.poll(seconds)

    with suppress(EOFError, OSError):
        while True:
            if host_has_spoken(_SECONDS_BETWEEN_LOOKS):
                # During an order the host sends nothing, so anything is the connection's end.
                host.send(_carried_out(host.recv_bytes(), host.send, host_has_spoken))
                _rest()


def _carried_out(
    message: bytes, progress: Callable[[str], None], is_abandoned: Callable[[], bool]
) -> Reply[Any] | Exception:
    try:
        stream = io.BytesIO(message)
        pickle.load(stream).enter()
        order: Order[Any] = pickle.load(stream)
        seconds, most_bytes = order.limits
        return supervise(order.work, order.default, seconds, progress, most_bytes, is_abandoned)
    except (InputError, ToolFault) as error:
        return error
    except Exception:
        return ToolFault(traceback.format_exc())


def _rest() -> None:
    """Let go of the host's folder, and import what the workers had to, to spare the next ones."""
    os.chdir(os.path.abspath(os.sep))
    if needed := workers.imported_by_workers - sys.modules.keys():
        for name in sorted(needed):
            with suppress(Exception):
                import_module(name)
        gc.freeze()
    workers.imported_by_workers.clear()

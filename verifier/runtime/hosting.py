"""Supervised work for the host, the program that has called one of our public functions.

Forking a host is unsafe: the child inherits its signal handlers, and locks that its other threads
hold. So the work goes to a supervisor, a fresh interpreter that is kept and forks from there. It
imports nothing of the host's, serves one call at a time, and ends when the host does.
"""

import atexit
import io
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from multiprocessing import Pipe, spawn
from pathlib import Path
from typing import Any, TypeVar

from verifier.errors import InputError, ToolFault
from verifier.runtime.limits import Limits
from verifier.runtime.supervision import Channel, Progress, Reply, supervise
from verifier.runtime.supervisor import Order, Surroundings
from verifier.runtime.workers import Crashed, Killed, OutOfMemory, cause_of_death, core_count

T = TypeVar("T")

# How long a supervisor may be silent past the time limit, and how long it has to stop when told to.
_OVERTIME_SECONDS = 10.0
_STOPPING_SECONDS = 3.0
_POLL_SECONDS = 0.25
_MOST_LINKS = 40
_PLAIN_TYPES: dict[type, Any] = {int: int, float: float, Mapping: dict, Iterable: tuple}

_may_fork = False
_idle: list["Supervisor"] = []
_living: set["Supervisor"] = set()


@contextmanager
def own_process() -> Iterator[None]:
    """Declare that this process is ours and safe to fork, which saves starting a supervisor. The
    command line does so, and so does a test whose patches are to reach the check.
    """
    global _may_fork
    before, _may_fork = _may_fork, True
    try:
        yield
    finally:
        _may_fork = before


def supervise_safely(
    work: Callable[[Channel[T]], T],
    default: T,
    limits: Limits,
    progress: Progress | None = None,
    inputs: Sequence[str] = (),
) -> Reply[T]:
    """`supervise` for any host. `inputs` are the files that the work reads, and one on which a
    reader crashes is bad input.
    """
    if _may_fork:
        reply = supervise(work, default, limits.seconds, progress, limits.bytes)
    else:
        reply = delegate(Order(work, default, limits), progress, inputs=inputs)
    if isinstance(reply.interruption, Crashed) and reply.reading:
        first, *others = reply.reading
        what = " or ".join(["this file", *others])
        raise InputError(f"{what} cannot be read: {reply.interruption.reason}", first)
    return reply


def isolated(work: Callable[[Channel[Any]], T], inputs: Sequence[str]) -> T:
    """The result of work that has no limits and no `unknown`, from a process of its own."""
    default: Any = None
    reply: Reply[T] = supervise_safely(work, default, Limits(None, None), inputs=inputs)
    if isinstance(reply.interruption, OutOfMemory | Killed):
        raise MemoryError(reply.interruption.reason)
    if reply.interruption is not None:
        raise ToolFault(reply.interruption.reason)
    return reply.result


def delegate(
    order: Order[T],
    progress: Progress | None = None,
    is_abandoned: Callable[[], bool] = lambda: False,
    inputs: Sequence[str] = (),
) -> Reply[T]:
    """Have a supervisor carry out the order. Any number of threads may call this at once."""
    message = io.BytesIO()
    pickle.dump(Surroundings.here(), message)
    _PlainPickler(message).dump(order)
    descriptors = [x for x in map(_descriptor_behind, inputs) if x is not None]
    supervisor = Supervisor(descriptors) if descriptors else _free_supervisor()
    try:
        return supervisor.carry_out(order, message.getvalue(), progress, is_abandoned)
    finally:
        if supervisor.is_busy or descriptors or len(_idle) >= core_count():
            supervisor.stop()
        else:
            _idle.append(supervisor)


def _free_supervisor() -> "Supervisor":
    while True:
        try:
            supervisor = _idle.pop()
        except IndexError:
            return Supervisor()
        if supervisor.is_usable:
            return supervisor
        supervisor.stop()


class Supervisor:
    """The host's end of a process that runs `verifier.runtime.supervisor`."""

    def __init__(self, descriptors: Sequence[int] = ()) -> None:
        """Start a supervisor, which inherits these descriptors and standard error, and no
        others.
        """
        self.is_busy = False
        self._rights = _rights()
        self._connection, theirs = Pipe()
        handle = theirs.fileno()
        options: dict[str, Any]
        if sys.platform == "win32":
            os.set_handle_inheritable(handle, True)
            options = {
                "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]}),
                "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP,
            }
        else:
            # In a process group of its own, the supervisor gets none of the signals that are meant
            # for the host.
            options = {"pass_fds": [handle, *descriptors], "process_group": 0}
        # With -P, a module in the current folder cannot take the place of one that we import.
        start = f"from verifier.runtime.supervisor import serve; serve({handle})"
        with theirs:
            self._process = subprocess.Popen(
                [spawn.get_executable(), "-P", "-c", start],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(_search_path())},
                stdin=None if 0 in descriptors else subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                **options,
            )
        _living.add(self)

    @property
    def is_usable(self) -> bool:
        return self._process.poll() is None and self._rights == _rights()

    def carry_out(
        self,
        order: Order[T],
        message: bytes,
        progress: Progress | None,
        is_abandoned: Callable[[], bool],
    ) -> Reply[T]:
        """Send an order and wait for its reply. `message` is the order, pickled. The supervisor
        stays busy unless it has replied.
        """
        self.is_busy = True
        patience = (order.limits.seconds or float("inf")) + _OVERTIME_SECONDS
        deadline = time.monotonic() + patience
        with suppress(OSError):
            self._connection.send_bytes(message)
        while True:
            try:
                answer = self._receive()
            except (EOFError, OSError):
                self.stop()
                return Reply(order.default, cause_of_death(self._process.returncode))
            if isinstance(answer, str):
                if progress is not None:
                    progress(answer)
            elif answer is not None:
                self.is_busy = False
                if isinstance(answer, Exception):
                    raise answer
                return answer
            elif is_abandoned() or time.monotonic() > deadline:
                return Reply(order.default)

    def _receive(self) -> Reply[Any] | Exception | str | None:
        """The supervisor's next message, or None if nothing has come for a moment."""
        if self._connection.poll(_POLL_SECONDS):
            answer: Reply[Any] | Exception | str = self._connection.recv()
            return answer
        if self._process.poll() is not None:
            raise EOFError
        return None

    def stop(self) -> None:
        """A busy supervisor first gets the time to stop its work, which it does on our closing."""
        _living.discard(self)
        self._connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOPPING_SECONDS * self.is_busy)
        finally:
            if sys.platform != "win32" and self._process.poll() is None:
                with suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()

    def disown(self) -> None:
        """In a forked copy of the host, leave the supervisor to the original."""
        self._connection.close()
        self._process.returncode = 0


class _PlainPickler(pickle.Pickler):
    """An argument of one of the host's own classes, which the supervisor could not import, goes
    as the plain text, number or collection that it is.
    """

    def reducer_override(self, value: Any) -> Any:
        package = type(value).__module__.partition(".")[0]
        if package in ("verifier", "bnlogic") or isinstance(value, type | range):
            return NotImplemented
        if isinstance(value, str):
            return str, (str.__str__(value),)
        if isinstance(value, Fraction):
            return Fraction, value.as_integer_ratio()
        for kind, plain in _PLAIN_TYPES.items():
            if isinstance(value, kind):
                return plain, (plain(value),)
        return NotImplemented


def _search_path() -> list[str]:
    """The host's search path, on which our packages are found even if it has changed its folder
    since.
    """
    entries = []
    for entry in sys.path:
        with suppress(OSError):
            entries.append(os.path.abspath(entry))
    # `bnlogic` is imported only here, so that the command line does without it.
    import bnlogic

    roots = (str(Path(__file__).parents[2]), str(Path(bnlogic.__file__).parents[1]))
    return [*(root for root in roots if root not in entries), *entries]


def _rights() -> object:
    """What a process inherits when it starts, and the host may since have given up."""
    if sys.platform == "win32":
        return None
    import resource

    kinds = (resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_CPU, resource.RLIMIT_FSIZE)
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    user = os.getuid(), os.geteuid(), os.getegid(), os.getgroups()
    # The portable way to read the umask sets it for a moment, and other threads might notice.
    umask = None
    with suppress(OSError):
        umask = re.findall(rb"Umask:.*", Path("/proc/self/status").read_bytes())
    return user, umask, cores, os.nice(0), list(map(resource.getrlimit, kinds))


def _descriptor_behind(path: str) -> int | None:
    """The host's open descriptor that a path such as /dev/stdin stands for, if any."""
    with suppress(OSError, ValueError):
        for _ in range(_MOST_LINKS):
            if found := re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]+)", os.path.normpath(path)):
                os.stat(path)
                return int(found[1])
            path = os.path.join(os.path.dirname(path), os.readlink(path))
    return None


def _disown_all() -> None:
    for supervisor in _living:
        supervisor.disown()
    _living.clear()
    _idle.clear()


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _idle.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)

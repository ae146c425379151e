"""Worker processes. Solvers cannot be interrupted, so they run where they can be killed."""

import contextlib
import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import TracebackType
from typing import Any, Generic, Self, TypeVar

from verifier.errors import GaveUp, InputError, ToolFault, Undecided

T = TypeVar("T")
J = TypeVar("J")

# A worker's function takes the function by which it reports while it works.
Work = Callable[[Callable[[Any], None]], Any]

# Forking hands a worker its circuit without copying, and needs nothing of the caller's `__main__`.
_CONTEXT: Any = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")
_PR_SET_PDEATHSIG = 1
_LONGEST_WAIT = 3600.0
_SIGKILL = 9
_TERMINATED = 128 + signal.SIGTERM


# Our modules that workers have had to import, which a process that is kept can load in advance.
imported_by_workers: set[str] = set()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class OutOfMemory(GaveUp):
    reason: str = "out of memory"


@dataclass(frozen=True)
class Killed(GaveUp):
    reason: str = "a worker was killed, perhaps for lack of memory"


@dataclass(frozen=True)
class Crashed(GaveUp):
    """The process died of its own doing, as by a segmentation fault in a library."""


def cause_of_death(exit_code: int | None) -> Killed | Crashed:
    """`exit_code` is the negated number of the signal, if one has ended the process."""
    if exit_code is None or exit_code in (_TERMINATED, -signal.SIGTERM, -_SIGKILL):
        return Killed()
    how = signal.strsignal(-exit_code) if -signal.NSIG < exit_code < 0 else f"status {exit_code}"
    return Crashed(f"a worker crashed ({how})")


def _ignore(_: object) -> None:
    """Drop a report that nobody wants."""


@dataclass(eq=False)
class _Worker:
    process: BaseProcess
    on_result: Callable[[Any], None]
    on_report: Callable[[Any], None]
    owner: object


class Pool:
    """Runs workers and timers, and calls back in the caller's thread. Leaving it stops them all.

    A worker that is killed or runs out of memory gives `GaveUp`. An `InputError` in it is raised
    again by `run`, and any other exception is raised as a `ToolFault`.
    """

    def __init__(self, grace: float = 0.0) -> None:
        """Workers that have workers of their own need `grace` seconds in which to stop those."""
        self._grace = grace
        self._workers: dict[Connection, _Worker] = {}
        self._timers: list[tuple[float, Callable[[], object], object]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._stop(list(self._workers))

    def start(
        self,
        work: Work,
        on_result: Callable[[Any], None],
        on_report: Callable[[Any], None] = _ignore,
        owner: object = None,
    ) -> int:
        """Start a worker, and return its process id."""
        receiver, sender = _CONTEXT.Pipe(duplex=False)
        process = _CONTEXT.Process(target=_serve, args=(work, sender, os.getpid()))
        # A daemon may not have children, lest they be orphaned. Ours die with their parent.
        parent = multiprocessing.current_process()
        was_daemon, parent.daemon = parent.daemon, False
        held = _hold_signals({signal.SIGINT, signal.SIGTERM})
        try:
            process.start()
            self._workers[receiver] = _Worker(process, on_result, on_report, owner)
        finally:
            parent.daemon = was_daemon
            sender.close()
            _hold_signals(held)
        return int(process.pid)

    @property
    def is_busy(self) -> bool:
        return bool(self._workers)

    def after(self, seconds: float, action: Callable[[], object], owner: object = None) -> None:
        self._timers.append((time.monotonic() + seconds, action, owner))

    def cancel(self, *owners: object) -> None:
        """Stop the workers and drop the timers of these owners."""
        gone = set(map(id, owners))
        self._timers = [timer for timer in self._timers if id(timer[2]) not in gone]
        self._stop([pipe for pipe, worker in self._workers.items() if id(worker.owner) in gone])

    def run(self, until: Callable[[], object], seconds: float | None = None) -> None:
        """Deliver events until `until` holds, the time is up, or nothing is left to wait for."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while not until() and (self._workers or self._timers):
            now = time.monotonic()
            timer = min(self._timers, key=lambda each: each[0], default=None)
            if timer is not None and (timer[0] <= now or not self._workers):
                self._timers.remove(timer)
                timer[1]()
                continue
            wake = min(
                now + _LONGEST_WAIT, timer[0] if timer else float("inf"), deadline or float("inf")
            )
            ready: list[Any] = wait(list(self._workers), max(wake - now, 0))
            for pipe in ready:
                if pipe in self._workers:
                    self._deliver(pipe)
            if deadline is not None and time.monotonic() >= deadline:
                return

    def _deliver(self, pipe: Connection) -> None:
        worker = self._workers[pipe]
        try:
            kind, payload = pipe.recv()
        except (EOFError, OSError):
            kind, payload = "death", None
        if kind == "report":
            worker.on_report(payload)
            return
        if kind == "imports":
            imported_by_workers.update(payload)
            return
        self._stop([pipe])
        if kind == "error":
            raise payload
        worker.on_result(cause_of_death(worker.process.exitcode) if kind == "death" else payload)

    def _stop(self, pipes: list[Connection]) -> None:
        processes = [self._workers[pipe].process for pipe in pipes]
        for process in processes:
            if self._grace:
                process.terminate()
                process.join(self._grace)
            process.kill()
        for pipe, process in zip(pipes, processes, strict=True):
            process.join()
            del self._workers[pipe]
            pipe.close()


class Race(Generic[T]):
    """Entrants work on one question while the pool runs. The first answer that is no `GaveUp`
    wins, and stops the others. If all give up, the answer is a `GaveUp` with their reasons.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        # The owner in the pool of each entrant that has not given up.
        self._entrants: dict[str, object] = {}
        self._reasons: list[str] = []
        # The name of the entrant that has ended the race, and the answer.
        self.outcome: tuple[str, T | GaveUp] | None = None

    def enter(
        self,
        name: str,
        work: Work,
        after: float = 0.0,
        on_report: Callable[[Any], None] = _ignore,
        on_giving_up: Callable[[], None] | None = None,
    ) -> None:
        """Start the work after so many seconds, or sooner if the pool would be idle. It takes the
        place of any entrant of that name. `on_giving_up` may enter others.
        """
        self._withdraw(name)
        owner = self._entrants[name] = object()
        ended = partial(self._ended, name, on_giving_up)
        self._pool.after(after, partial(self._pool.start, work, ended, on_report, owner), owner)

    def _withdraw(self, name: str) -> None:
        if name in self._entrants:
            self._pool.cancel(self._entrants.pop(name))

    def _ended(
        self, name: str, on_giving_up: Callable[[], None] | None, answer: T | GaveUp
    ) -> None:
        del self._entrants[name]
        if isinstance(answer, GaveUp):
            self._reasons.append(answer.reason)
            if on_giving_up is not None:
                on_giving_up()
            if self._entrants:
                return
            answer = GaveUp("; ".join(dict.fromkeys(filter(None, self._reasons))))
        self._pool.cancel(*self._entrants.values())
        self._entrants.clear()
        self.outcome = name, answer


def race(
    entrants: Iterable[tuple[float, Callable[[Callable[[Any], None]], T | GaveUp]]],
    on_report: Callable[[Any], None] = _ignore,
) -> T | GaveUp:
    """Run a `Race` to its end. Each entrant comes with the seconds by which it starts late."""
    with Pool() as pool:
        contest = Race[T](pool)
        for number, (late, work) in enumerate(entrants):
            contest.enter(str(number), work, late, on_report)
        pool.run(lambda: contest.outcome)
    assert contest.outcome is not None
    return contest.outcome[1]


def work_queue(
    pool: Pool,
    work: Callable[[J, Callable[[Any], None]], T],
    pending: list[J],
    on_report: Callable[[Any], None] = _ignore,
    until: Callable[[], object] = lambda: False,
) -> Iterator[tuple[J, T | GaveUp]]:
    """Give each job a worker, one for each core and the last job first, and yield the jobs with
    their results as they end. The caller may append to `pending` meanwhile.
    """
    ended: list[tuple[J, T | GaveUp]] = []
    running = 0

    def keep(job: J, result: T | GaveUp) -> None:
        ended.append((job, result))

    while (pending or running) and not until():
        while pending and running < core_count():
            job, running = pending.pop(), running + 1
            pool.start(partial(work, job), partial(keep, job), on_report)
        pool.run(lambda: ended or until())
        if ended:
            running -= 1
            yield ended.pop()


def _hold_signals(signals: set[Any]) -> set[Any]:
    """Block exactly these signals where the platform can, and return those blocked before."""
    if sys.platform == "win32":
        return set()
    return signal.pthread_sigmask(signal.SIG_SETMASK, signals)


def give_way(niceness: int) -> None:
    """Lower this worker's share of the processors, where the system allows it."""
    if hasattr(os, "nice"):
        os.nice(niceness)


def _serve(work: Work, pipe: Connection, parent: int) -> None:
    # Ctrl-C is the parent's business. It stays blocked, as python-sat installs its own handler.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    sys.unraisablehook = _end_if_terminated
    signal.set_wakeup_fd(-1)
    _hold_signals({signal.SIGINT})
    _die_with(parent)
    # The work makes millions of objects and next to no cycles, so collecting would only cost time.
    gc.disable()
    sys.set_int_max_str_digits(0)
    inherited = set(sys.modules)
    try:
        message = "result", work(lambda payload: pipe.send(("report", payload)))
    except Undecided as error:
        message = "result", GaveUp(error.reason)
    except MemoryError:
        message = "result", OutOfMemory()
    except (InputError, ToolFault) as error:
        message = "error", error
    except Exception:
        message = "error", ToolFault(traceback.format_exc())
    imported = (sys.modules.keys() - inherited) | imported_by_workers
    with contextlib.suppress(BrokenPipeError):
        pipe.send(("imports", [x for x in imported if x.startswith(("verifier.", "bnlogic."))]))
        pipe.send(message)


def _end_if_terminated(error: "sys.UnraisableHookArgs") -> None:
    """SIGTERM may arrive within a finaliser, where Python would print the exit and go on."""
    if error.exc_type is SystemExit:
        os._exit(_TERMINATED)
    sys.__unraisablehook__(error)


def _die_with(parent: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
    else:
        # This needs the interpreter's lock, so it takes effect when the solver next returns.
        def watch() -> None:
            wait([multiprocessing.parent_process().sentinel])
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()

"""Where jobs run. On this machine they do so on threads, each with a supervisor of its own."""

import threading
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Protocol

from verifier.suite.jobs import Ending, Job, run_job


class Venue(Protocol):
    # How many jobs to hand over at a time.
    capacity: int

    def submit(self, job: Job) -> Future[Ending]: ...

    def ended(self, running: Collection[Future[Ending]]) -> Collection[Future[Ending]]:
        """Wait until some of the running jobs have ended, and return those."""

    def receive(self, job: Job, future: Future[Ending]) -> Ending:
        """The ending of a job. When this returns, the job's files are in place."""


class _Threads:
    def __init__(self, executor: Executor, stop: threading.Event, capacity: int) -> None:
        self._executor, self._stop, self.capacity = executor, stop, capacity

    def submit(self, job: Job) -> Future[Ending]:
        return self._executor.submit(run_job, job, self._stop.is_set)

    def ended(self, running: Collection[Future[Ending]]) -> Collection[Future[Ending]]:
        return wait(running, return_when=FIRST_COMPLETED).done

    def receive(self, job: Job, future: Future[Ending]) -> Ending:
        return future.result()


@contextmanager
def local(jobs: int) -> Iterator[Venue]:
    stop = threading.Event()
    with ThreadPoolExecutor(jobs) as executor:
        try:
            yield _Threads(executor, stop, jobs)
        finally:
            stop.set()

"""Jobs on a Dask cluster, whose workers and scheduler may be missing or be lost on the way."""

import logging
import time
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, InvalidStateError, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from verifier.errors import GaveUp, InputError
from verifier.runtime.effort import Budget
from verifier.suite.jobs import Ending, Job, undecided
from verifier.suite.shipping import Parcel, deliver_outputs, packed, run_parcel
from verifier.suite.venues import Venue

try:
    import distributed
except ImportError:
    raise InputError("--scheduler needs Dask: pip install 'bnl-verify[dask]'") from None

_CONNECTING_SECONDS = Budget("cluster.connecting_seconds", 10.0)
# How long a check without a time limit waits for a cluster that has no worker.
_SECONDS_WITHOUT_WORKER = 300.0
_POLL_SECONDS = 0.5
_NO_WORKER = GaveUp("the cluster has no worker")
_NO_SCHEDULER = GaveUp("the cluster's scheduler was lost")
_WORKERS_LOST = GaveUp("each worker that ran the check was lost")


@contextmanager
def cluster(address: str, jobs: int) -> Iterator[Venue]:
    """Connect to a Dask scheduler that the user has started. This listens on no port."""
    # Without an address, Dask would start a cluster of its own.
    if not address.strip():
        raise InputError("--scheduler is an address, such as tcp://HOST:8786")
    try:
        client = distributed.Client(
            address, timeout=_CONNECTING_SECONDS.value, set_as_default=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"--scheduler: no Dask scheduler answers at {address}: {error}") from None
    try:
        yield _Dask(client, jobs)
    finally:
        with suppress(OSError):
            client.close()


class _Dask:
    def __init__(self, client: Any, capacity: int) -> None:
        self._client, self.capacity = client, capacity
        # For each job that has not ended, Dask's future and how long it may wait for a worker.
        self._tasks: dict[Future[Ending], tuple[Any, float]] = {}
        self._workerless_since: float | None = None
        self._has_scheduler = True

    def submit(self, job: Job) -> Future[Ending]:
        future, parcel = Future[Ending](), packed(job)
        if self._is_connected():
            task = self._client.submit(_run_on_worker, parcel, pure=False)
            self._tasks[future] = task, job.seconds or _SECONDS_WITHOUT_WORKER
            task.add_done_callback(partial(_relay, future))
        else:
            _settle(future, undecided(_NO_SCHEDULER))
        return future

    def ended(self, running: Collection[Future[Ending]]) -> Collection[Future[Ending]]:
        while running and not (wait(running, _POLL_SECONDS, FIRST_COMPLETED).done):
            self._give_up_the_stranded()
        return [future for future in running if future.done()]

    def receive(self, job: Job, future: Future[Ending]) -> Ending:
        # The scheduler drops a task when the last reference to it goes.
        self._tasks.pop(future, None)
        deliver_outputs(job, future.result())
        return future.result()

    def _is_connected(self) -> bool:
        self._has_scheduler &= bool(self._client.status == "running")
        return self._has_scheduler

    def _give_up_the_stranded(self) -> None:
        waited = self._seconds_without_worker()
        for future, (task, patience) in self._tasks.items():
            if not self._is_connected():
                _settle(future, undecided(_NO_SCHEDULER))
            elif waited > patience:
                _settle(future, undecided(_NO_WORKER))
                task.release()

    def _seconds_without_worker(self) -> float:
        try:
            ask = self._client.scheduler.ncores
            has_workers = self._client.sync(ask, callback_timeout=6 * _CONNECTING_SECONDS.value)
        except (OSError, RuntimeError, AttributeError):
            self._has_scheduler = False
            return 0.0
        if has_workers:
            self._workerless_since = None
            return 0.0
        if self._workerless_since is None:
            self._workerless_since = time.monotonic()
            logging.getLogger("verifier").warning("note: waiting, as %s", _NO_WORKER.reason)
        return time.monotonic() - self._workerless_since


def _relay(future: Future[Ending], task: Any) -> None:
    try:
        _settle(future, task.result())
    except distributed.KilledWorker:
        _settle(future, undecided(_WORKERS_LOST))
    except Exception as error:
        if task.status != "error" or isinstance(error, CancelledError):
            _settle(future, undecided(_NO_SCHEDULER))
        else:
            with suppress(InvalidStateError):
                future.set_exception(error)


def _settle(future: Future[Ending], ending: Ending) -> None:
    """Give the future this ending, unless it already has one."""
    with suppress(InvalidStateError):
        future.set_result(ending)


def _run_on_worker(parcel: Parcel) -> Ending:
    """Dask cannot stop a running task, but marks it as cancelled when its client has gone, in
    whatever way. The job then stops itself.
    """
    worker = distributed.get_worker()
    key = worker.get_current_task()

    def is_abandoned() -> bool:
        task = worker.state.tasks.get(key)
        is_closing = worker.status in (distributed.Status.closing, distributed.Status.closed)
        return is_closing or task is None or task.state == "cancelled"

    return run_parcel(parcel, is_abandoned)

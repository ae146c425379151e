"""Where jobs run: on threads of this process, or on a Dask cluster. Either is an `Executor`."""

import os
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from verifier.errors import InputError
from verifier.formats.files import check_outputs, read_bytes, write_atomically
from verifier.suite.jobs import Ending, Flag, Job, run_job

_CONNECTING_SECONDS = 10


@dataclass(frozen=True)
class Venue:
    executor: Executor
    # Set when the jobs that still run are to stop.
    stop: Flag
    shares_files: bool
    # How many jobs to hand over at a time.
    capacity: int

    def submit(self, job: Job) -> "Future[Ending]":
        if not self.shares_files:
            inputs = _places(job, job.inputs)
            check_outputs(list(_places(job, job.outputs).values()), list(inputs.values()))
            contents = {x: read_bytes(path) for x, path in inputs.items() if os.path.exists(path)}
            job = replace(job, contents=contents)
        return self.executor.submit(run_job, job, self.stop)

    def receive(self, job: Job, future: "Future[Ending]") -> Ending:
        ending, places = future.result(), _places(job, job.outputs)
        for name in places.keys() & ending.contents.keys():
            write_atomically(places[name], ending.contents[name])
        return ending


def _places(job: Job, names: list[str]) -> dict[str, str]:
    return {name: os.path.join(job.folder, job.arguments[name]) for name in names}


@contextmanager
def local(jobs: int) -> Iterator[Venue]:
    stop = threading.Event()
    with ThreadPoolExecutor(jobs) as executor:
        try:
            yield Venue(executor, stop, True, jobs)
        finally:
            stop.set()


@contextmanager
def cluster(address: str, jobs: int) -> Iterator[Venue]:
    """It connects to a scheduler that the user has started, and listens on no port."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'bnl-verify[dask]'") from None
    # Without an address, Dask would start a cluster of its own.
    if not address.strip():
        raise InputError("--scheduler is an address, such as tcp://HOST:8786")
    try:
        client = distributed.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"--scheduler: no Dask scheduler answers at {address}: {error}") from None
    with client:
        stop = distributed.Event(f"verify-stop-{uuid.uuid4().hex}", client)
        try:
            yield Venue(client.get_executor(pure=False), stop, False, jobs)
        except BaseException:
            with suppress(OSError):
                stop.set()
            raise

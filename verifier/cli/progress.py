"""A spinner on a terminal's standard error, for work that takes more than two seconds."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 2.0


@contextmanager
def progress_display() -> Iterator[Callable[[str], None] | None]:
    """Gives the function that sets the text beside the spinner, or None if there is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    latest, done = ["working"], threading.Event()

    def show() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = (
            SpinnerColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as display:
            task = display.add_task(latest[0])
            while not done.wait(0.1):
                display.update(task, description=latest[0])

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield lambda text: latest.__setitem__(0, "".join(filter(str.isprintable, text)))
    finally:
        done.set()
        thread.join()

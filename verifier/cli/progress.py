"""A spinner and a bar on a terminal's standard error, for work that takes more than two seconds."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 2.0


@contextmanager
def progress_display() -> Iterator[Callable[..., None] | None]:
    """Gives the function that takes the text to show and perhaps the share of the work that is
    done, or None if there is no terminal.
    """
    if not sys.stderr.isatty():
        yield None
        return
    share: float | None = None
    latest, done = "working", threading.Event()

    def update(text: str, finished: float | None = None) -> None:
        nonlocal latest, share
        latest, share = "".join(filter(str.isprintable, text)), finished

    def show() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = (
            SpinnerColumn(),
            BarColumn(20),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as display:
            task = display.add_task(latest, total=None)
            while not done.wait(0.1):
                display.update(task, description=latest, completed=share, total=share and 1)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield update
    finally:
        done.set()
        thread.join()

"""The entry point of `verify`. It is ready for Ctrl-C before any import that takes time."""

import os
import signal
from types import FrameType

INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    # A job in a shell's background starts with Ctrl-C ignored, and that stays so.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    try:
        from verifier.cli.commands import verify
        from verifier.cli.outcome import execute

        status = execute(verify)
        # All is said and written, so an interruption of the clean-up would only be noise.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    except KeyboardInterrupt:
        status = INTERRUPTED
    raise SystemExit(status)


def _interrupt(_: int, frame: FrameType | None) -> None:
    """An import may swallow KeyboardInterrupt or turn it into another error, so there the process
    ends on the spot. No file is half written then, and workers end with their parent.
    """
    while frame is not None:
        if frame.f_globals.get("__name__") in ("importlib._bootstrap", "_frozen_importlib"):
            os._exit(INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt

"""Runs a command as a user would, and measures the whole of it: every process, from start to
exit.
"""

import contextlib
import json
import math
import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from verifier.reports import plots
from verifier.runtime.workers import core_count

SPECS = Path(__file__).resolve().parent.parent / "specs"
DOCS = SPECS.parent / "docs"
sys.path.append(str(SPECS.parent / "tests"))


@dataclass
class Measurement:
    status: int
    output: str
    seconds: float
    # The most memory that the command and its workers held together, shared pages counted once.
    gigabytes: float
    # The processor time of the command, and of the workers that it has waited for.
    processor_seconds: float = 0.0

    @property
    def report(self):
        return json.loads(self.output)

    @property
    def verdict(self):
        return self.report.get("verdict", "error")

    @property
    def time(self):
        return f"{self.seconds:.{1 + (self.seconds < 1)}f} s"

    @property
    def unhindered(self):
        """With the lesser of the two times, which leaves out much of any waiting for a core."""
        return replace(self, seconds=min(self.seconds, self.processor_seconds))

    @property
    def cost(self):
        return f"{self.time}, {self.gigabytes:.2f} GB"


def verify(*arguments):
    return measure([sys.executable, "-m", "verifier", *map(str, arguments), "--json"])


def proved(*arguments):
    run = verify(*arguments)
    assert run.verdict == "proved", run.output
    return run


def slowest(runs):
    return max(runs, key=lambda run: run.seconds)


def median(runs):
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def measure(command, most_seconds=math.inf, most_gigabytes=math.inf, *, processor_time=False):
    """The command is killed if it passes a limit. `processor_time` is for a command of one
    process, and leaves out the time in which it waits for a core.
    """
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(command, stdout=output)
        done = threading.Event()

        def watch():
            nonlocal peak
            with contextlib.suppress(psutil.Error):
                while not done.wait(0.2):
                    peak = max(peak, _memory(process.pid))
                    used = sum(psutil.Process(process.pid).cpu_times()[:2])
                    taken = used if processor_time else time.perf_counter() - started
                    if taken > most_seconds or peak / 1e9 > most_gigabytes:
                        # Popen.kill would collect the status for which wait4 is waiting.
                        psutil.Process(process.pid).kill()

        threading.Thread(target=watch, daemon=True).start()
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(ending)
        done.set()
        output.seek(0)
        used = usage.ru_utime + usage.ru_stime
        seconds = used if processor_time else seconds
        return Measurement(process.returncode, output.read(), seconds, peak / 1e9, used)


def _memory(pid):
    total = 0
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        for each in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                memory = each.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total


def machine():
    memory = psutil.virtual_memory().total / 1e9
    processor = f"{core_count()} {platform.machine()} cores"
    return f"{processor}, {memory:.0f} GB and Python {platform.python_version()}"


def save_plot(figure, name):
    (DOCS / name).write_text(plots.svg_of(figure))

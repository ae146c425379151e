"""Whatever stops a check: the right exit status, no process left, and no damaged file."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import verifier
from support import COMMAND, ENVIRONMENT, SPECS, cli_json, counter
from verifier.engines.safety import pdr
from verifier.errors import GaveUp
from verifier.runtime.limits import Limits
from verifier.runtime.workers import Killed, race

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses groups and the death signal")

ENDLESS = ["equiv", "a.bnl", "b.bnl", "--report", "out.html"]
LONG = {
    "equiv": ENDLESS,
    "prove": ["prove", "a.bnl", "--always", "!c70", "--report", "out.html"],
    "arith": ["arith", "add", "--system", "113,14,2", "--emit", "out.bnl"],
    "check": ["check", "spec.toml", "--junit", "out.xml"],
}


@pytest.fixture
def start(write, tmp_path):
    """Starts a command in a session of its own. Afterwards none of its processes may be left, and
    no file of the folder may be new, or other than whole.
    """
    write("a.bnl", counter(71) + "print c70")
    write("b.bnl", "z :- z\nz^0 = 0")
    write("spec.toml", '[[check]]\nrun = "equiv a.bnl b.bnl"')
    endings = {"out.html": "</html>", "out.xml": "</testsuites>", "out.bnl": "old"}
    for name in endings:
        write(name, "old")
    before, started = set(os.listdir(tmp_path)), []

    def launch(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        options.setdefault("env", ENVIRONMENT)
        command = [*COMMAND, *map(str, arguments)]
        started.append(psutil.Popen(command, cwd=tmp_path, start_new_session=True, **options))
        return started[-1]

    yield launch
    left = [each for process in started for each in survivors(process.pid)]
    for each in left:
        each.kill()
    assert not left
    assert set(os.listdir(tmp_path)) == before
    for name, ending in endings.items():
        assert (tmp_path / name).read_text().rstrip().endswith(("old", ending))


def survivors(session):
    def belongs(process):
        with suppress(OSError, psutil.Error):
            return os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 10
    while (left := list(filter(belongs, psutil.process_iter()))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left


def at_work(process, workers=1):
    while len(process.children(recursive=True)) < workers:
        assert process.poll() is None
        time.sleep(0.05)
    return process


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG)
def test_a_timeout(name, start):
    process = start(*LONG[name], "--timeout", 1, "--json")
    report = json.loads(process.communicate()[0])
    assert (process.returncode, report["verdict"]) == (3, "unknown")


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG)
def test_a_memory_limit(name, start):
    process = start(*LONG[name], "--memory", "10M", "--timeout", 100, "--json")
    report = json.loads(process.communicate()[0])
    method = report["checks"][0]["result"]["method"] if name == "check" else report["method"]
    assert (process.returncode, method) == (3, "out of memory")


@pytest.mark.slow
def test_the_other_engines_go_on_when_one_takes_too_much(monkeypatch, write):
    def greedy(*_):
        hoard = b"x" * 10**9
        time.sleep(60)
        return hoard

    def patient(system, report, check=pdr.check):
        while len(psutil.Process().parent().children()) > 1:
            time.sleep(0.05)
        return check(system, report)

    monkeypatch.setattr("verifier.engines.safety.bmc.check", greedy)
    monkeypatch.setattr("verifier.engines.safety.pdr.check", patient)
    for other in ("k_induction.check", "latch_correspondence.reduce"):
        monkeypatch.setattr(f"verifier.engines.safety.{other}", lambda *_: GaveUp("left out"))
    path = write("c.aag", "aag 1 0 1 0 0 1\n2 2\n2\n")
    result = verifier.prove(path, engine="sat", memory="900M", timeout=30)
    assert (result.verdict, result.method) == ("proved", "PDR")


@pytest.mark.parametrize(
    ("text", "size"), [("500", 5 * 10**8), (0.5, 500_000), ("4G", 4 * 10**9), ("2 GiB", 2**31)]
)
def test_sizes(text, size):
    assert Limits.of(None, text).bytes == size


@pytest.mark.slow
@pytest.mark.parametrize("text", ["0", "-1", "lots", "1e999", "4X", ""])
def test_a_bad_size_is_bad_input(text):
    assert cli_json("halting", "once.bnl", f"--memory={text}")[0] == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG)
def test_ctrl_c(name, start, tmp_path):
    process = at_work(start(*LONG[name]), 1 if name == "arith" else 4)
    os.killpg(process.pid, signal.SIGINT)
    output, errors = process.communicate()
    assert (process.returncode, output, errors.strip()) == (130, "", "")
    assert {path.read_text() for path in tmp_path.glob("out.*")} == {"old"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["equiv", "check"])
@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL])
def test_workers_die_with_their_parent(name, blow, start):
    process = at_work(start(*LONG[name]), 4)
    process.send_signal(blow)
    assert process.wait() == -blow


@pytest.mark.slow
def test_a_killed_check_is_unknown(start):
    process = at_work(start(*ENDLESS), 4)
    process.children()[0].kill()
    assert "was killed" in process.communicate()[0]
    assert process.returncode == 3


@pytest.mark.slow
def test_when_every_engine_is_killed_the_answer_is_unknown(start):
    process = at_work(start(*ENDLESS), 4)
    while process.poll() is None:
        with suppress(psutil.Error, IndexError):
            process.children()[0].children()[0].kill()
        time.sleep(0.02)
    assert "every engine gave up" in process.communicate()[0]
    assert process.returncode == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ["translate", SPECS / "recurrent.nn", "-o", "out.bnl", "--no-prove"],
        ["equiv", SPECS / "and.bnl", SPECS / "and_saturated.nn", "--report", "out.html"],
    ],
)
def test_a_full_disk_leaves_the_old_file(arguments, start):
    import resource

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    # Python would store bytecode that is cut short, and later imports would fail on it.
    environment = ENVIRONMENT | {"PYTHONDONTWRITEBYTECODE": "1"}
    process = start(*arguments, preexec_fn=no_room, env=environment)
    assert "cannot be written" in process.communicate()[1]
    assert process.returncode == 2


@pytest.mark.slow
def test_a_full_disk_for_the_report(start):
    with open("/dev/full", "w") as full:
        process = start("equiv", SPECS / "and.bnl", SPECS / "and.nn", stdout=full)
    assert (
        process.communicate()[1] == "error: the report cannot be written: No space left on device\n"
    )
    assert process.returncode == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["equiv", SPECS / "and.bnl", SPECS / "and_saturated.nn"], 1),
        (["run", "a.bnl", "--rounds", 500, "--trace"], 0),
        (["check", "spec.toml", "--timeout", 0.5], 3),
        (["--help"], 141),
    ],
)
def test_a_closed_pipe_changes_no_verdict(arguments, status, start):
    reading, writing = os.pipe()
    os.close(reading)
    process = start(*arguments, stdout=writing)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == ("", status)


def test_a_worker_that_is_terminated_within_a_finaliser_ends_quietly(capfd):
    class Doomed:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    def work(_):
        Doomed()
        return "went on"

    assert race([(0, work)]) == GaveUp(Killed().reason)
    assert capfd.readouterr().err == ""

"""The public functions inside programs that a fork would harm, or that change between calls."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from types import MappingProxyType

import psutil
import pytest

import verifier
from support import ENVIRONMENT, SPECS, cli, counter, held
from verifier.errors import GaveUp, Undecided
from verifier.runtime import effort, hosting
from verifier.runtime.workers import Pool, race, work_queue

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and /dev")

PAIR = SPECS / "and.bnl", SPECS / "and.nn"
_BUDGET = effort.Budget("test.budget", 7, without_simulation=1)


@pytest.fixture
def host(write):
    """Starts a script, which has no main guard, in the folder of the example files."""

    def start(text):
        script = write("host.py", "import os, signal, verifier\n" + textwrap.dedent(text))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-W", "error::ResourceWarning", script]
        return psutil.Popen(command, cwd=SPECS, env=ENVIRONMENT, **pipes)

    return start


@pytest.mark.slow
def test_no_handler_of_the_host_runs_and_it_is_never_forked(host):
    script = """
        import asyncio, multiprocessing, threading
        import numpy

        multiprocessing.set_start_method("spawn")
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.register_at_fork(before=lambda: print("forked"))

        def multiply():
            while not done:
                numpy.ones((200, 200)) @ numpy.ones((200, 200))

        async def main():
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, print, "terminated")
            print(verifier.equiv("and.bnl", "and.nn", timeout=60).verdict)
            print(verifier.arith("add", system="24,7,2", timeout=0.2).verdict)
            await asyncio.sleep(0.1)

        done = False
        threading.Thread(target=multiply).start()
        try:
            asyncio.run(main())
        finally:
            done = True
    """
    assert host(script).communicate(timeout=100) == ("proved\nunknown\n", "")


@pytest.mark.slow
def test_a_forked_host_and_its_copy_each_have_a_supervisor(host):
    script = """
        verifier.info("and.bnl")
        child = os.fork()
        name = "and.nn" if child else "and_saturated.nn"
        verdicts = {verifier.equiv("and.bnl", name).verdict for _ in range(3)}
        if child:
            os.waitpid(child, 0)
            verdicts.add(verifier.equiv("and.bnl", name).verdict)
        print(*verdicts)
    """
    assert host(script).communicate(timeout=100) == ("refuted\nproved\n", "")


@pytest.mark.slow
@pytest.mark.parametrize("call", ["info('and.bnl')", "arith('add', system='113,14,2')"])
def test_nothing_outlives_a_host_that_dies(call, host):
    process = host(f"verifier.info('and.nn')\nprint(flush=True)\nverifier.{call}\nsignal.pause()")
    process.stdout.readline()
    time.sleep(0.3)
    family = process.children(recursive=True)
    process.kill()
    # Every process of the family has the host's standard error, so this waits for them all.
    assert family
    assert process.communicate(timeout=30) == ("", "")


def _environment(_):
    return os.environ.get("VERIFY_TEST"), _BUDGET.value


@pytest.mark.slow
def test_a_check_sees_the_folder_and_environment_of_its_call(tmp_path):
    before = os.getcwd()
    try:
        for count in (1, 2):
            (folder := tmp_path / str(count)).mkdir()
            (folder / "m.bnl").write_text(held(count))
            os.chdir(folder)
            assert len(verifier.info("m.bnl").inputs) == count
        (folder / "m.bnl").unlink()
        folder.rmdir()
        assert verifier.equiv(*PAIR).verdict == "proved"
        with pytest.raises(verifier.InputError, match="cannot be read"):
            verifier.info("m.bnl")
    finally:
        os.chdir(before)
    os.environ["VERIFY_TEST"] = "set"
    with effort.limited(simulation=False):
        assert hosting.isolated(_environment, []) == ("set", 1)
        with effort.limited({"test.budget": 3}):
            assert hosting.isolated(_environment, []) == ("set", 3)
    del os.environ["VERIFY_TEST"]
    assert hosting.isolated(_environment, []) == (None, 7)


def test_a_budget_that_no_module_declares_is_refused():
    with pytest.raises(KeyError), effort.limited({"replay.round": 1}):
        pass


@pytest.mark.slow
def test_calls_from_threads_get_their_own_answers(write):
    paths = [write(f"{count}.bnl", held(count)) for count in range(1, 13)]
    with ThreadPoolExecutor(3) as threads:
        counts = [result.count for result in threads.map(verifier.fixed_points, paths)]
    assert counts == [2**count for count in range(1, 13)]


def _supervisor(_):
    return os.getppid()


@pytest.mark.slow
def test_the_supervisor_is_kept_and_replaced_if_it_is_killed():
    first = hosting.isolated(_supervisor, [])
    assert hosting.isolated(_supervisor, []) == first != os.getpid()
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert hosting.isolated(_supervisor, []) != first


@pytest.mark.slow
def test_an_error_in_the_progress_function_stops_the_check(write):
    def impatient(text):
        if text == "proving":
            family.extend(psutil.Process(supervisor).children())
            raise KeyboardInterrupt

    supervisor, family = hosting.isolated(_supervisor, []), []
    paths = write("a.bnl", counter(71) + "print c70"), write("b.bnl", "z :- z\nz^0 = 0")
    with pytest.raises(KeyboardInterrupt):
        verifier.equiv(*paths, progress=impatient)
    assert family
    assert not any(each.is_running() for each in family)
    assert verifier.equiv(*PAIR).verdict == "proved"


def test_arguments_may_be_of_the_hosts_own_classes():
    class Name(StrEnum):
        A = "a"

    class Ratio(Fraction):
        pass

    given = MappingProxyType({Name.A: Ratio(1), "b": 1})
    assert verifier.run(PAIR[1], given) == verifier.run(PAIR[1], "1,1")
    assert verifier.run(PAIR[1], given.values()) == verifier.run(PAIR[1], "1,1")


@pytest.mark.slow
def test_an_input_may_be_a_descriptor_of_the_host(tmp_path):
    reading, writing = os.pipe()
    os.write(writing, held(3).encode())
    os.close(writing)
    (tmp_path / "m.bnl").symlink_to(f"/dev/fd/{reading}")
    assert verifier.fixed_points(tmp_path / "m.bnl").count == 8
    os.close(reading)


@pytest.mark.parametrize(
    "call",
    [
        verifier.run,
        verifier.info,
        verifier.attractors,
        lambda path: verifier.equiv(path, path),
        lambda path: verifier.prove(path, always="x0"),
        lambda path: verifier.translate(path, path.with_suffix(".nn")),
        lambda path: verifier.arith("add", program=path),
    ],
)
def test_a_reader_that_crashes_is_bad_input(call, write, monkeypatch):
    def crash(*_):
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)
        signal.raise_signal(signal.SIGSEGV)

    monkeypatch.setattr("verifier.formats.files.Source.of_text", crash)
    with pytest.raises(verifier.InputError, match=r"m\.bnl: .* cannot be read: .*Segmentation"):
        call(write("m.bnl", held(1)))


def _undecided(reason, _):
    raise Undecided(reason)


def test_giving_up_keeps_its_reason(monkeypatch):
    assert race([(0, lambda x: _undecided("one", x)), (9, lambda _: GaveUp("two"))]) == GaveUp(
        "one; two"
    )
    assert race([(0, lambda x: _undecided("one", x)), (9, lambda _: None)]) is None
    monkeypatch.setattr("verifier.commands.equiv.pair", lambda *_: _undecided("too hard", None))
    result = verifier.equiv(*PAIR)
    assert (result.verdict, result.method) == ("unknown", "too hard")


def test_the_work_queue_takes_jobs_that_come_while_it_runs():
    pending, squares = [1], {}
    with Pool() as pool:
        for job, square in work_queue(pool, lambda job, _: job * job, pending):
            squares[job] = square
            pending += [2 * job, 2 * job + 1] if job < 4 else []
    assert squares == {job: job * job for job in range(1, 8)}


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ["translate", PAIR[0], "-o", "a.nn", "--certificate", "a.cert"],
        ["attractors", SPECS / "three_rules.bnl", "--csv", "a.csv"],
        ["arith", "add", "--system", "2,1,2", "--emit", "a.bnl", "--no-prove"],
    ],
)
def test_exit_2_means_that_nothing_was_written(arguments, tmp_path):
    done = cli(*arguments, "--report", "/dev/full", cwd=tmp_path)
    assert (done.returncode, "no space left" in done.stderr, os.listdir(tmp_path)) == (2, True, [])


@pytest.mark.parametrize("module", ["click", "verifier.commands.equiv"])
def test_ctrl_c_during_an_import(module, host):
    script = f"""
        import sys

        class Interrupter:
            def find_spec(self, name, *_):
                if name == {module!r}:
                    try:
                        signal.raise_signal(signal.SIGINT)
                    except KeyboardInterrupt as error:
                        raise ImportError("as a module in C would") from error

        sys.meta_path.insert(0, Interrupter())
        sys.argv[1:] = "equiv", "and.bnl", "and.nn"
        import runpy
        runpy.run_module("verifier", run_name="__main__")
    """
    process = host(script)
    assert (process.communicate(timeout=100), process.returncode) == (("", ""), 130)


@pytest.mark.slow
def test_a_count_past_4300_digits_can_be_shown(write, tmp_path):
    path, digits = write("m.bnl", held(15_000)), f"{Decimal(2**15_000):f}"
    result = verifier.fixed_points(path, limit=0, report=tmp_path / "r.html")
    assert digits in repr(result)
    assert digits == str(result.count) == f"{result.count:,d}".replace(",", "")
    attractor = verifier.Attractor(1, (), 2**15_000)
    census = verifier.AttractorsResult(
        verdict=None, file="", by_period={1: 2**15_000}, attractors=(attractor,)
    )
    assert repr(census).count(digits) == 2

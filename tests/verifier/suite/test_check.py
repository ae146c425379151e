"""`verify check`, on this machine and on a cluster, and the pytest plugin."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import junitparser
import psutil
import pytest

import verifier
from support import CASES, COMMAND, ENVIRONMENT, SPECS, cli, cli_json, counter

PROVED = {"run": "equiv and.bnl and.nn"}
REFUTED = {"run": "equiv and.bnl and_saturated.nn"}
ENDLESS = {"run": "equiv slow.bnl never.bnl"}
UNKNOWN = ENDLESS | {"timeout": 0.3}
BAD = {"run": "equiv and.bnl missing.nn"}


@pytest.fixture
def spec(tmp_path):
    """Writes a spec file with these checks into a folder of models."""
    folder = tmp_path / "proofs"
    folder.mkdir()
    for name in ("and.bnl", "and.nn", "and_saturated.nn", "three_rules.bnl"):
        shutil.copy(SPECS / name, folder)
    (folder / "slow.bnl").write_text(counter(60) + "print c59")
    (folder / "never.bnl").write_text("y :- false\ny^0 = 0")

    def write_spec(*checks, name="checks.toml"):
        def line(key, value):
            return f"{key} = {value if key == 'result' else json.dumps(value)}\n"

        tables = ("[[check]]\n" + "".join(line(*x) for x in each.items()) for each in checks)
        (folder / name).write_text("\n".join(tables))
        return folder / name

    return write_spec


def job_process(ancestor):
    """Waits for the process of a job that goes on. It is the child of a supervisor."""

    def is_supervisor(process):
        return "verifier.runtime.supervisor" in " ".join(process.cmdline())

    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for process in psutil.Process(ancestor).children(recursive=True):
            with suppress(psutil.Error):
                if is_supervisor(process.parent()) and not is_supervisor(process.parents()[1]):
                    stays = psutil.wait_procs([process], 1)[1]
                    if stays and process.children():
                        return process
        time.sleep(0.05)
    raise AssertionError("the job did not start")


def all_end(processes):
    deadline = time.monotonic() + 15
    while time.monotonic() < deadline:
        try:
            if not any(x.is_running() and x.status() != psutil.STATUS_ZOMBIE for x in processes):
                return True
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    return False


@pytest.mark.slow
@pytest.mark.parametrize(
    "checks, status",
    [
        ([PROVED, REFUTED | {"expect": "refuted"}, {"run": "verify info and.nn"}], 0),
        ([UNKNOWN | {"expect": "unknown"}], 0),
        ([PROVED, UNKNOWN], 3),
        ([UNKNOWN | {"expect": "refuted"}], 3),
        ([UNKNOWN, REFUTED], 1),
        ([PROVED | {"expect": "refuted"}], 1),
        ([{"run": "translate and.bnl -o t.nn --no-prove"}], 1),
        ([BAD, REFUTED], 2),
        ([{"run": "equiv --help"}], 2),
        ([{"run": "check ."}], 2),
    ],
)
def test_exit_status(checks, status, spec):
    found, report = cli_json("check", spec(*checks))
    assert (found, len(report["checks"])) == (status, len(checks))
    assert all(each["ok"] for each in report["checks"]) == (status == 0)


@pytest.mark.parametrize(
    "result, reason",
    [
        ("{ count = 2, by_period = { 1 = 1, 4 = 1 }, truncated = false }", None),
        ("{ count = 3 }", "expected count = 3, but it is 2"),
        (
            '{ count = "2" }',
            'expected count = "2", but it is 2; only the quotes differ, so write it as JSON has it',
        ),
        ("{ truncated = 0 }", "expected truncated = 0, but it is false"),
        ("{ by_period = { 1 = 1 } }", 'expected by_period = {"1": 1}, but it is {"1": 1, "4": 1}'),
        ("{ cuont = 2 }", "there is no field `cuont`; did you mean `count`?"),
    ],
)
def test_fields_of_the_result(result, reason, spec):
    (outcome,) = verifier.check(
        spec({"run": "attractors three_rules.bnl", "result": result})
    ).checks
    assert outcome.reason == reason


@pytest.mark.parametrize(
    "text, message",
    [
        (
            '[[check]]\nrun = "info a"\n\n[[check]]\nrun = "x"\n  expct = "a"',
            ":6:3: unknown key `expct`",
        ),
        ('[[checks]]\nrun = "info a"', ":1:3: unknown key `checks`; did you mean `check`?"),
        ('[check]\nrun = "info a"', ":1:2: a check is a table under [[check]]"),
        ('[[check]]\nname = "a"', ":1:1: a check needs `run`"),
        ('[[check]]\nrun = "info \'a"', ":2:1: `run` cannot be read"),
        ('[[check]]\nrun = "info a"\ntimeout = 0', ":3:1: `timeout` is a number"),
        ('[[check]]\nrun = "info a"\nexpect = "yes"', ":3:1: `expect` is one of"),
        ("[[check]]\nrun = “info a”", ":2:7: this is no TOML: Invalid value; TOML needs straight"),
        ("", "no [[check]]"),
    ],
)
def test_bad_spec_files(text, message, write):
    with pytest.raises(verifier.InputError) as error:
        verifier.check(write("spec.toml", text))
    assert message in str(error.value)


def test_folders_and_filters(spec, tmp_path):
    spec(PROVED | {"name": "First One"}, REFUTED | {"name": "second"})
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "other"')
    result = verifier.check([tmp_path, tmp_path / "proofs"], keyword="first")
    assert [(each.name, each.line) for each in result.checks] == [("First One", 1)]
    assert "pyproject.toml has no [[check]]" in result.notes[0]
    with pytest.raises(verifier.InputError, match="no check with `third`"):
        verifier.check(tmp_path, keyword="third")
    (tmp_path / "misspelt.toml").write_text('[[proof]]\nrun = "info a"')
    with pytest.raises(verifier.InputError, match="unknown key `proof`"):
        verifier.check(tmp_path)


@pytest.mark.slow
def test_nothing_goes_through_a_shell_or_comes_from_the_folder(spec):
    path = spec({"run": "info 'and.nn; touch pwned'"}, {"run": "info $(touch pwned)"}, PROVED)
    (path.parent / "click.py").write_text("open('pwned', 'w')")
    assert [each.status for each in verifier.check(path).checks] == [2, 2, 0]
    assert not (path.parent / "pwned").exists()


@pytest.mark.slow
def test_a_check_waits_for_the_file_that_an_earlier_one_writes(spec):
    path = spec(
        {"run": "translate and.bnl -o made.nn --certificate made.cert"},
        {"run": "recheck made.cert"},
        {"run": "equiv ./made.nn and.bnl"},
    )
    assert verifier.check(path, jobs=3).status == 0


@pytest.mark.slow
def test_no_output_replaces_a_file_that_the_checks_need(spec):
    path = spec(PROVED, {"run": "equiv and.bnl and.nn --report checks.toml"})
    before = {x: x.read_bytes() for x in path.parent.iterdir()}
    for name in ("and.nn", "checks.toml", "next.toml"):
        assert cli("check", "--junit", path.with_name(name), path).returncode == 2
    assert [check.status for check in verifier.check(path).checks] == [0, 2]
    assert {x: x.read_bytes() for x in path.parent.iterdir()} == before


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_links_are_followed(spec, tmp_path):
    path, other = spec(PROVED), tmp_path / "elsewhere"
    other.mkdir()
    shutil.copy(SPECS / "and.bnl", other)
    shutil.copy(SPECS / "and_saturated.nn", other / "and.nn")
    (other / "checks.toml").symlink_to(path)
    (other / "back").symlink_to(path.parent)
    (path.parent / "linked").symlink_to(other)
    assert [check.verdict for check in verifier.check(path.parent).checks] == ["proved", "refuted"]


def test_an_old_certificate_keeps_no_check_green(spec):
    path = spec({"run": "equiv and.bnl and.nn --certificate and.cert"})
    assert verifier.check(path).status == 0
    shutil.copy(SPECS / "and_saturated.nn", path.with_name("and.nn"))
    spec(
        {"run": "recheck and.cert"}, {"run": "arith add --system 2,1,2 --reference --certificate a"}
    )
    assert [check.reason for check in verifier.check(path).checks] == [
        "the certificate is about an earlier version of and.nn",
        "proved, but the certificate was not written",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_no_text_of_a_user_is_a_command_to_github(flags, spec, write, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "GITHUB_ACTIONS", "true")
    for path in (spec(REFUTED | {"name": "##[warning]x"}), write("bad.toml", "::warning::x")):
        done = cli("check", path, *flags)
        lines = (done.stdout + done.stderr).splitlines()
        obeyed = [x for x in lines if x.lstrip().startswith("::") or "##[" in x]
        assert obeyed
        assert all(line.startswith("::error file=") for line in obeyed)


@pytest.mark.slow
def test_terminal_junit_and_github(spec, tmp_path):
    odd = "<b>&\x1b 100%,\n::error::|"
    spec(PROVED, REFUTED | {"name": odd}, UNKNOWN, BAD)
    github = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": "s.md",
        "GITHUB_WORKSPACE": str(tmp_path),
    }
    command = [*COMMAND, "check", "proofs", "--junit", "j.xml"]
    done = subprocess.run(
        command, cwd=tmp_path, env=ENVIRONMENT | github, capture_output=True, text=True
    )
    lines = done.stdout.splitlines()
    assert sorted(line.split()[0] for line in lines[:4]) == ["ERROR", "FAILED", "ok", "unknown"]
    assert lines[-1].endswith("1 as expected, 1 not as expected, 1 with bad input, 1 unknown")
    commands = [line.split(",title=")[0] for line in lines if line.lstrip().startswith("::")]
    assert commands == [
        "::error file=proofs/checks.toml,line=4",
        "::error file=proofs/checks.toml,line=8",
        "::error file=proofs/checks.toml,line=12",
        "::error file=proofs/and_saturated.nn,line=5",
    ]
    assert (
        "100%25%2C %3A%3Aerror%3A%3A|::expected proved, but the verdict is refuted%0A"
        in done.stdout
    )
    summary = (tmp_path / "s.md").read_text()
    assert "<b>" not in summary
    assert {line.count("|") for line in summary.splitlines() if line.startswith("|")} == {5}

    (suite,) = junitparser.JUnitXml.fromfile(str(tmp_path / "j.xml"))
    assert (suite.tests, suite.failures, suite.errors) == (4, 2, 1)
    cases = list(suite)
    assert [[(type(x).__name__, x.type) for x in case.result] for case in cases] == [
        [],
        [("Failure", "refuted")],
        [("Failure", "unknown")],
        [("Error", "bad input")],
    ]
    assert cases[1].name.startswith("<b>&")
    assert "1 + 1 = 2 became 1.5" in cases[1].result[0].text


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name, status", [("SIGKILL", 3), ("SIGSEGV", 4), ("SIGSTOP", 3)])
def test_a_check_that_dies_or_hangs_loses_no_other(name, status, spec, limit_effort):
    limit_effort({"suite.overtime_seconds": 0.1})
    path = spec(ENDLESS | {"timeout": 5 if name == "SIGSTOP" else 100}, PROVED)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(verifier.check, path, jobs=1, junit=path.with_suffix(".xml"))
        job = job_process(None)
        family = [job, *job.children(recursive=True)]
        job.send_signal(getattr(signal, name))
        result = running.result()
    assert ([each.status for each in result.checks], result.status) == ([status, 0], status)
    assert ("<error" in path.with_suffix(".xml").read_text()) == (status == 4)
    assert all_end(family)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("number", [2, 9])
def test_no_process_outlives_the_command(number, spec):
    process = subprocess.Popen([*COMMAND, "check", spec(ENDLESS, ENDLESS)], env=ENVIRONMENT)
    job_process(process.pid)
    family = psutil.Process(process.pid).children(recursive=True)
    assert not psutil.Process(process.pid).net_connections()
    process.send_signal(number)
    try:
        assert process.wait(30) == {2: 130, 9: -9}[number]
    finally:
        process.kill()
    assert all_end(family)


@pytest.fixture
def cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        local_directory=tmp_path / "dask",
        silence_logs=50,
    ) as started:
        yield started


@pytest.mark.slow
def test_on_a_cluster_files_travel_by_content_and_a_worker_may_die(cluster, spec, tmp_path):
    shutil.copy(SPECS / "and.nn", tmp_path / "above.nn")
    path = spec(
        ENDLESS | {"timeout": 4, "expect": "unknown"},
        {"run": f"equiv ../above.nn {SPECS / 'and.bnl'} --certificate ../made.cert"},
        {"run": "recheck ../made.cert"},
        REFUTED,
        BAD,
    )
    with ThreadPoolExecutor() as threads:
        running = threads.submit(verifier.check, path, scheduler=cluster.scheduler_address)
        job = job_process(None)
        assert not job.cwd().startswith(str(tmp_path))
        family = [job, *job.children(recursive=True)]
        job.parents()[1].kill()
        result = running.result(120)
    assert [each.status for each in result.checks] == [0, 0, 0, 1, 2]
    assert "and_saturated.nn:5" in result.checks[3].text
    assert verifier.recheck(tmp_path / "made.cert").verdict == "proved"
    assert all_end(family)


@pytest.mark.slow
def test_on_a_cluster_the_files_that_a_file_names_travel_too(cluster, spec):
    path = spec({"run": "equiv and.bnl and.nn --certificate and.cert"})
    assert verifier.check(path).status == 0
    shutil.copy(SPECS / "and_saturated.nn", path.with_name("and.nn"))
    shutil.copytree(CASES / "external", path.with_name("models"))
    spec({"run": "info models/external.onnx"}, {"run": "recheck and.cert"})
    there, here = (verifier.check(path, scheduler=x) for x in (cluster.scheduler_address, None))
    assert [each.status for each in there.checks] == [0, 1]
    assert there.checks[0].result == here.checks[0].result
    assert there.checks[1].reason == here.checks[1].reason


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_cluster_stops_the_checks_of_a_command_that_has_ended(cluster, spec):
    for blow in (signal.SIGTERM, signal.SIGKILL):
        command = [*COMMAND, "check", spec(ENDLESS), "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(command, env=ENVIRONMENT) as process:
            try:
                job = job_process(None)
                family = [job, *job.children(recursive=True)]
            finally:
                process.send_signal(blow)
        assert all_end(family)


def reasons_after(disaster, path, address):
    """Why the checks of a spec file are `unknown`, if this befalls the cluster while they run."""
    with ThreadPoolExecutor() as threads:
        running = threads.submit(verifier.check, path, scheduler=address, jobs=1)
        disaster()
        result = running.result(120)
    assert result.status == 3
    return {each.reason.removeprefix("unknown: ") for each in result.checks}


@pytest.mark.slow
def test_a_check_whose_workers_are_all_lost_is_unknown(cluster, spec):
    def kill_the_worker():
        job_process(None).parents()[1].kill()

    cluster.scheduler.allowed_failures = 0
    reasons = reasons_after(kill_the_worker, spec(ENDLESS), cluster.scheduler_address)
    assert reasons == {"each worker that ran the check was lost"}


@pytest.mark.slow
def test_a_cluster_without_a_worker_or_a_scheduler_gives_unknown(spec, tmp_path, caplog):
    pytest.importorskip("distributed")

    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def kill_the_scheduler():
        wait_until(lambda: "waiting, as the cluster has no worker" in caplog.text)
        scheduler.kill()

    card = tmp_path / "scheduler.json"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--scheduler-file", card]
    local = [
        "--host",
        "127.0.0.1",
        "--port",
        "0",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    with subprocess.Popen([*command, *local], stderr=subprocess.DEVNULL) as scheduler:
        try:
            wait_until(lambda: card.exists() and card.read_text().endswith("}"))
            address, brief = json.loads(card.read_text())["address"], PROVED | {"timeout": 0.3}
            reasons = reasons_after(lambda: None, spec(brief, brief), address)
            assert reasons == {"the cluster has no worker"}
            caplog.clear()
            reasons = reasons_after(kill_the_scheduler, spec(PROVED, PROVED), address)
            assert reasons == {"the cluster's scheduler was lost"}
        finally:
            scheduler.kill()


@pytest.mark.slow
def test_the_summaries_are_written_together_or_not_at_all(spec, tmp_path):
    if not os.path.exists("/dev/full"):
        pytest.skip("needs a device that is always full")
    done = cli("check", spec(PROVED), "--junit", tmp_path / "j.xml", "--report", "/dev/full")
    assert (done.returncode, (tmp_path / "j.xml").exists()) == (2, False)


@pytest.mark.slow
def test_an_empty_address_starts_no_cluster(spec):
    pytest.importorskip("distributed")
    done = cli("check", spec(PROVED), "--scheduler", "")
    assert (done.returncode, "is an address" in done.stderr) == (2, True)


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "verifier.pytest_plugin", *arguments]
    environment = ENVIRONMENT | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True
    ).stdout


@pytest.mark.slow
def test_the_pytest_plugin(spec, tmp_path):
    spec(PROVED | {"name": "twice"}, REFUTED | {"name": "twice"})
    (tmp_path / "other.toml").write_text("not even TOML")
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "test_it.py").write_text(
        "def test_it(assert_equivalent):\n"
        "    assert_equivalent('proofs/and.bnl', 'proofs/and.nn')\n"
    )
    (tmp_path / "pytest.ini").write_text("[pytest]\ntestpaths = tests\n")
    assert "1 passed in" in run_pytest(tmp_path, ".")
    output = run_pytest(tmp_path, "--verify-specs=proofs")
    assert "1 failed, 2 passed" in output
    assert "1 + 1 = 2 became 1.5" in output
    (tmp_path / "pytest.ini").write_text("[pytest]\nverify_specs = proofs/*.toml\n")
    assert "1 failed, 2 passed" in run_pytest(tmp_path)
    assert "1 passed in" in run_pytest(tmp_path, "tests")
    shutil.copytree(tmp_path / "proofs", tmp_path / "build")
    (tmp_path / "pytest.ini").write_text("[pytest]\nverify_specs = build\n")
    assert "1 failed, 2 passed" in run_pytest(tmp_path)
    assert "1 passed, 2 deselected" in run_pytest(tmp_path, "-m", "not verify")


def test_assert_equivalent(spec):
    folder = spec().parent
    assert verifier.assert_equivalent(folder / "and.bnl", folder / "and.nn").delay.value == 1
    with pytest.raises(AssertionError, match=r"(?s)REFUTED.*a = 1, b = 1"):
        verifier.assert_equivalent(folder / "and.bnl", folder / "and_saturated.nn")
    with pytest.raises(AssertionError, match="UNKNOWN"):
        verifier.assert_equivalent(folder / "slow.bnl", folder / "never.bnl", timeout=0.3)

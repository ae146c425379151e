"""Collects spec files as pytest tests, where `--verify-specs` or `verify_specs` names them.

pytest loads this module in every run, so the verifier itself is imported only when it is needed.
"""

import os
from collections.abc import Callable, Iterator
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from verifier.formats.spec import Spec

_PATHS = pytest.StashKey[list[Path]]()
_HELP = "spec files of bnl-verify, folders of them or patterns, to run as tests"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--verify-specs", action="append", default=[], metavar="PATH", help=_HELP)
    parser.addini("verify_specs", _HELP, type="args", default=[])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "verify: a check from a spec file of bnl-verify")
    given = _matches(config.getoption("verify_specs"), config.invocation_params.dir)
    root = config.inipath.parent if config.inipath else config.rootpath
    configured = _matches(config.getini("verify_specs"), root)
    config.stash[_PATHS] = given + configured
    # Paths on the command line narrow the run, so the setting adds to it only without them.
    chosen = config.args_source is pytest.Config.ArgsSource.ARGS
    covered = [Path(os.path.abspath(config.invocation_params.dir / x)) for x in config.args]
    for path in given + ([] if chosen else configured):
        if not any(path.is_relative_to(each) for each in covered):
            config.args.append(str(path))


def _matches(patterns: list[str], folder: Path) -> list[Path]:
    paths = []
    for pattern in patterns:
        found = (
            [pattern]
            if (folder / pattern).exists()
            else glob(pattern, root_dir=folder, recursive=True)
        )
        if not found:
            raise pytest.UsageError(f"verify_specs: nothing is found at {pattern}")
        paths += [Path(os.path.abspath(folder / each)) for each in sorted(found)]
    return paths


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    named = any(map(file_path.is_relative_to, parent.config.stash[_PATHS]))
    if named and file_path.suffix.lower() == ".toml":
        return SpecFile.from_parent(parent, path=file_path)
    return None


class SpecFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from verifier.errors import InputError
        from verifier.formats.files import read_source
        from verifier.formats.spec import is_foreign, read_specs
        from verifier.reports import terminal

        try:
            source = read_source(str(self.path))
            in_folder = self.path not in self.config.stash[_PATHS]
            specs = [] if in_folder and is_foreign(source) else read_specs(source)
        except InputError as error:
            raise self.CollectError(terminal.render(error)) from None
        taken: set[str] = set()
        for number, spec in enumerate(specs, 1):
            name = "".join(filter(str.isprintable, spec.name)).replace("::", ":")
            name = f"{name} ({number})" if name in taken else name
            taken.add(name)
            yield SpecItem.from_parent(self, name=name, spec=spec)


class SpecItem(pytest.Item):
    def __init__(self, *, spec: "Spec", **arguments: Any) -> None:
        super().__init__(**arguments)
        self._spec = spec
        self.add_marker("verify")

    def runtest(self) -> None:
        from verifier.reports.suite import explanation
        from verifier.suite.running import outcome_of

        outcome = outcome_of(self._spec)
        if not outcome.ok:
            pytest.fail(explanation(outcome), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, (self._spec.line or 1) - 1, self.name


@pytest.fixture(name="assert_equivalent")
def assert_equivalent_fixture() -> Callable[..., object]:
    """`verifier.assert_equivalent`."""
    return assert_equivalent


def assert_equivalent(
    left: str | os.PathLike[str], right: str | os.PathLike[str], **options: Any
) -> object:
    """`verifier.assert_equivalent`, which is loaded on first use."""
    __tracebackhide__ = True
    import verifier

    return verifier.assert_equivalent(left, right, **options)

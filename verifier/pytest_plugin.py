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

# Each spec file, and whether it was only found in a folder.
_FILES = pytest.StashKey[dict[Path, bool]]()
# The spec files that are to run even where pytest's own search does not come by them.
_WANTED = pytest.StashKey[list[Path]]()
_COLLECTED = pytest.StashKey[set[Path]]()
_HELP = "spec files of bnl-verify, folders of them or patterns, to run as tests"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--verify-specs", action="append", default=[], metavar="PATH", help=_HELP)
    parser.addini("verify_specs", _HELP, type="args", default=[])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "verify: a check from a spec file of bnl-verify")
    given = _files(config.getoption("verify_specs"), config.invocation_params.dir)
    root = config.inipath.parent if config.inipath else config.rootpath
    configured = _files(config.getini("verify_specs"), root)
    config.stash[_FILES] = configured | given
    # Paths on the command line narrow the run, and the setting adds only what lies in them.
    chosen = [Path(os.path.abspath(config.invocation_params.dir / x)) for x in config.args]
    narrowed = config.args_source is pytest.Config.ArgsSource.ARGS
    within = [x for x in configured if not narrowed or any(map(x.is_relative_to, chosen))]
    config.stash[_WANTED] = list(dict.fromkeys([*within, *given]))


def _files(patterns: list[str], folder: Path) -> dict[Path, bool]:
    if not patterns:
        return {}
    from verifier.errors import InputError
    from verifier.formats.spec import spec_files

    files: dict[Path, bool] = {}
    for pattern in patterns:
        is_path = (folder / pattern).exists()
        paths = [pattern] if is_path else sorted(glob(pattern, root_dir=folder, recursive=True))
        try:
            found = spec_files([os.path.abspath(folder / each) for each in paths])
        except InputError as error:
            raise pytest.UsageError(f"verify_specs: {error}") from None
        if not found:
            raise pytest.UsageError(f"verify_specs: no spec file is found at {pattern}")
        files |= {Path(file): in_folder for file, in_folder in found.items()}
    return files


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path in parent.config.stash[_FILES]:
        return SpecFile.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    """pytest keeps out of some folders, such as `build` and hidden ones."""
    stash = session.config.stash
    for path in stash[_WANTED]:
        if path not in stash.get(_COLLECTED, ()):
            items += session.genitems(SpecFile.from_parent(session, path=path))


class SpecFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from verifier.errors import InputError
        from verifier.formats.files import read_source
        from verifier.formats.spec import is_foreign, read_specs
        from verifier.reports import terminal

        self.config.stash.setdefault(_COLLECTED, set()).add(self.path)
        try:
            source, in_folder = read_source(str(self.path)), self.config.stash[_FILES][self.path]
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

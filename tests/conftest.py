import signal
from contextlib import ExitStack, nullcontext

import pytest

from bnlogic.numbers.ieee import FORMATS
from generators import TINY_FORMATS
from verifier.runtime import effort, hosting

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def write(tmp_path):
    """Writes a file into the test's folder, and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def tiny_formats(monkeypatch):
    for name, system in TINY_FORMATS.items():
        monkeypatch.setitem(FORMATS, name, system)


@pytest.fixture
def limit_effort():
    """Takes the arguments of `effort.limited`, and holds until the test ends."""
    with ExitStack() as stack:
        yield lambda *budgets, **options: stack.enter_context(effort.limited(*budgets, **options))


@pytest.fixture(autouse=True)
def patches_reach_the_check(request):
    """A test that plants a mutant with `monkeypatch` has its checks forked from its own process.
    All other tests go through a supervisor, as users' programs do.
    """
    with hosting.own_process() if "monkeypatch" in request.fixturenames else nullcontext():
        yield


@pytest.fixture(scope="session")
def fusing_runtime():
    """Skips a test that needs onnxruntime's sums to be fused, on a processor where they are not."""
    from onnx_models import fuses

    if not fuses():
        pytest.skip("onnxruntime does not fuse on this processor")

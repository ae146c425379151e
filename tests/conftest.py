import gc
import signal
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from unittest import mock

import pytest

from bnlogic.numbers.ieee import FORMATS
from generators import TINY_FORMATS
from support import with_formats
from verifier.runtime import effort, hosting

# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """The libraries and the tests are millions of objects, which no collection need look at."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture
def write(tmp_path):
    """Writes a file into the test's folder, and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def tiny_formats():
    """Their names are known in this process, and in the checks that go to a supervisor."""
    delegate = hosting.delegate

    def with_tiny_formats(order, *arguments, **options):
        work = partial(with_formats, TINY_FORMATS, order.work)
        return delegate(replace(order, work=work), *arguments, **options)

    with (
        mock.patch.dict(FORMATS, TINY_FORMATS),
        mock.patch.object(hosting, "delegate", with_tiny_formats),
    ):
        yield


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

import pytest

from bnlogic.numbers.ieee import FORMATS, IeeeSystem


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
    """IEEE formats that are small enough for brute force."""
    for system in (IeeeSystem("float6", 3, 3), IeeeSystem("float5", 2, 3)):
        monkeypatch.setitem(FORMATS, system.name, system)

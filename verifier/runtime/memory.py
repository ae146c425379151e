"""Keeps a check and its workers within a limit on their memory together."""

from contextlib import suppress

import psutil


def processes_over(pid: int, limit: int) -> list[int]:
    """Return the process and its descendants, by rising size, if together they use more than the
    limit, and else nothing.
    """
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        tree = [root, *root.children(recursive=True)]
        # Resident sizes are quick to read, but count a page that workers share once for each.
        if sum(_size(each, exact=False) for each in tree) > limit:
            sizes = {each.pid: _size(each, exact=True) for each in tree}
            if sum(sizes.values()) > limit:
                return sorted(sizes, key=sizes.__getitem__)
    return []


def kill(pid: int) -> None:
    with suppress(psutil.Error):
        psutil.Process(pid).kill()


def _size(process: psutil.Process, exact: bool) -> int:
    try:
        memory = process.memory_full_info() if exact else process.memory_info()
    except psutil.AccessDenied:
        return _size(process, exact=False) if exact else 0
    except psutil.Error:
        return 0
    return int(getattr(memory, "pss", memory.rss))

"""Ending a worker together with everything that it started."""

import os
import shutil
import signal
import sys
from contextlib import suppress

from .spec import Legacy

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, become the parent of descendants that detach, so that they can be found."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants() -> None:
    """Kill children, and the grandchildren that each death hands over, until none is left."""
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)  # raises in the usual case, that there are none
        while children := [child for child in _children() if _kill(child)]:
            for child in children:
                with suppress(ChildProcessError):
                    os.waitpid(child, 0)


def end_group() -> None:
    """Kill this process and its group: all that can be done where there is no /proc."""
    os.killpg(os.getpid(), signal.SIGKILL)


def clear_up(legacy: Legacy) -> None:
    """Safe to run from several processes at once."""
    for aside, path in legacy.put_back:
        if not os.path.lexists(path):
            with suppress(OSError):
                os.rename(aside, path)
    for folder in legacy.remove:
        shutil.rmtree(folder, ignore_errors=True)


def _children() -> list[int]:
    children = []
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(pid))
    return children


def _kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:  # it has gone, or it runs under sudo
        return False
    return True

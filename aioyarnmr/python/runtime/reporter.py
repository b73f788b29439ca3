"""Tells Hadoop a task's counters and status, which also keeps it from timing the task out."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress

from .environment import configured
from .task import Task

_INTERVAL = 2.0
_PATIENCE = 600.0  # after so many seconds with no sign of work, Hadoop's own timeout takes over
_WORK = 0.0002  # seconds of CPU
_MAX_STATUS = 512


class Reporter:
    """Reports from a thread while it is entered, and once more at the end."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._prefix = configured("stream.stderr.reporter.prefix") or "reporter:"
        self._reported: dict[tuple[str, str], int] = {}
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        if self._task.counters or self._task.status:
            self._report()

    def _beat(self) -> None:
        cpu_seen, worked_at = 0.0, time.monotonic()
        while not self._done.wait(_INTERVAL):
            cpu = time.process_time() - time.thread_time()
            if cpu - cpu_seen > _WORK or _has_child():
                cpu_seen, worked_at = cpu, time.monotonic()
            if time.monotonic() - worked_at < _PATIENCE:
                self._report()

    def _report(self) -> None:
        counters = self._task.counters.copy()
        lines = [
            f"{self._prefix}counter:{group},{name},{total - self._reported.get((group, name), 0)}\n"
            for (group, name), total in counters.items()
            if total != self._reported.get((group, name))
        ]
        self._reported = counters
        if lines:
            lines.insert(0, "\n")  # a progress bar may have left its line open
        status = " ".join(str(self._task.status or "running").split())[:_MAX_STATUS]
        lines.append(f"{self._prefix}status:{status}\n")
        os.write(2, "".join(lines).encode("utf-8", "backslashreplace"))


def _has_child() -> bool:
    with suppress(ChildProcessError, AttributeError):  # macOS has no waitid before Python 3.13
        return os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
    return False

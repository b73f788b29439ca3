"""The task as its functions see it, and the thread that reports on it to Hadoop."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from operator import index
from typing import Any, Callable, TypeVar

from .spec import attempt_id, configured, input_file

T = TypeVar("T")
_MAX_COUNTER_NAME = 64  # Hadoop cuts longer names, which would add different counters together
_INTERVAL = 2.0
_PATIENCE = 600.0  # after so many seconds with no sign of work, Hadoop's own timeout takes over
_WORK = 0.0002  # seconds of CPU
_MAX_STATUS = 512


class Task:
    """The running task. A mapper, combiner or reducer gets it by ending in a parameter `task`.

    In a unit test, call the function with `task=Task()`.

    Attributes:
        input_file: The URI of the file that a map task reads. It is `None` in a reduce task, and
            with an input format that combines files.
        attempt_id: Such as `attempt_1700000000000_0007_m_000002_0`. The last number is the try.
        status: A line of text that Hadoop shows beside the task. Assign to it.
        counters: What this task has counted so far, by group and name.
    """

    def __init__(self) -> None:
        self.input_file: str | None = input_file()
        self.attempt_id: str | None = attempt_id()
        self.status: str = ""
        self.counters: dict[tuple[str, str], int] = {}
        self._made: dict[str, Any] = {}

    def count(self, name: str, amount: int = 1, *, group: str = "Python") -> None:
        """Add to the job's counter `counters[group][name]`. It is cheap enough for every line."""
        try:
            self.counters[group, name] += index(amount)
        except KeyError:
            self._check_counter(group, name)
            self.counters[group, name] = index(amount)

    def once(self, name: str, make: Callable[[], T]) -> T:
        """Return what `make()` returned the first time that this task asked for `name`."""
        if name not in self._made:
            self._made[name] = make()
        made: T = self._made[name]
        return made

    def _check_counter(self, group: str, name: str) -> None:
        for text in (group, name):
            if not (
                isinstance(text, str)
                and 0 < len(text.strip()) == len(text) <= _MAX_COUNTER_NAME
                and text.isprintable()
                and "," not in text
            ):
                raise ValueError(
                    f"Hadoop would lose the counter {text!r}. A name or group is 1 to "
                    f"{_MAX_COUNTER_NAME} printable characters, with no comma or outer space."
                )
        limit = int(configured("mapreduce.job.counters.max") or 120)
        if len(self.counters) >= limit:
            raise ValueError(
                f"The counter {name!r} is one more than the {limit} that Hadoop allows a job "
                "(mapreduce.job.counters.max). Yield such counts as pairs instead."
            )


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

"""What a function can know of, and report from, the task that runs it."""

from __future__ import annotations

from operator import index
from typing import Any, Callable, TypeVar

from .environment import attempt_id, configured, input_file

T = TypeVar("T")
_MAX_COUNTER_NAME = 64  # Hadoop cuts longer names, which would add different counters together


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

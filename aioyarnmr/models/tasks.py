"""Tasks, their attempts, and the logs that those write."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from aioyarnmr.models.counters import Counters
from aioyarnmr.models.files import FileRange
from aioyarnmr.models.ids import TaskAttemptID, TaskID
from aioyarnmr.models.markup import log_html


class TaskState(StrEnum):
    """Where a task or an attempt is in its life. Java's `TIPStatus` calls success `COMPLETE`."""

    PENDING = "PENDING"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    KILLED = "KILLED"

    @property
    def is_final(self) -> bool:
        """Whether the task or attempt has ended."""
        return self not in (TaskState.PENDING, TaskState.RUNNING)


class TaskStatusFilter(StrEnum):
    """Which attempts' endings are printed while a job is monitored."""

    NONE = "NONE"
    KILLED = "KILLED"
    FAILED = "FAILED"
    SUCCEEDED = "SUCCEEDED"
    ALL = "ALL"


@dataclass(frozen=True, kw_only=True, slots=True)
class TaskAttempt:
    """One try at a task.

    Attributes:
        id: The attempt's id.
        state: Where it is in its life.
        progress: From 0 to 1.
        status: What it last said that it was doing.
        start_time: When it started, if it has.
        finish_time: When it ended, if it has.
        diagnostics: Hadoop's own words on why it failed or was killed.
        node: The `host:port` of the NodeManager that it ran on.
        container_id: The container that it ran in.
    """

    id: TaskAttemptID
    state: TaskState
    progress: float = 0.0
    status: str = ""
    start_time: datetime | None = None
    finish_time: datetime | None = None
    diagnostics: str = ""
    node: str = ""
    container_id: str = ""

    @property
    def duration(self) -> timedelta | None:
        """How long it ran, or has run so far. `None` if that is not known."""
        return _duration(self)


@dataclass(frozen=True, kw_only=True, slots=True)
class TaskReport:
    """A task at one moment.

    Attributes:
        id: The task's id.
        state: Where it is in its life.
        progress: From 0 to 1.
        status: What it last said that it was doing.
        start_time: When it started, if it has.
        finish_time: When it ended, if it has.
        successful_attempt: The attempt whose output counts, once there is one.
        attempts: Every attempt so far. Empty in a report without details.
        counters: Those of its best attempt. Empty in a report without details.
        inputs: The parts of files that a map reads. Empty for a reduce, in a report without
            details, and if the job was submitted elsewhere and the map's log cannot be had.
    """

    id: TaskID
    state: TaskState
    progress: float = 0.0
    status: str = ""
    start_time: datetime | None = None
    finish_time: datetime | None = None
    successful_attempt: TaskAttemptID | None = None
    attempts: tuple[TaskAttempt, ...] = ()
    counters: Counters = field(default_factory=Counters, repr=False)
    inputs: tuple[FileRange, ...] = field(default=(), repr=False)

    @property
    def duration(self) -> timedelta | None:
        """How long it ran, or has run so far. `None` if that is not known."""
        return _duration(self)

    @property
    def diagnostics(self) -> list[str]:
        """What went wrong in each attempt where something did."""
        return [attempt.diagnostics for attempt in self.attempts if attempt.diagnostics]


def _duration(work: TaskAttempt | TaskReport) -> timedelta | None:
    end = datetime.now(UTC) if work.state is TaskState.RUNNING else work.finish_time
    # The start is by the cluster's clock, which may be ahead of ours.
    return max(end - work.start_time, timedelta()) if work.start_time and end else None


@dataclass(frozen=True, slots=True)
class TaskCompletionEvent:
    """The end of one attempt.

    Attributes:
        event_id: Its place in the job's events, from 0.
        attempt: The attempt as it ended. Its `state` is the event's status.
    """

    event_id: int
    attempt: TaskAttempt

    def __str__(self) -> str:
        return f"Task Id : {self.attempt.id}, Status : {self.attempt.state}"


@dataclass(frozen=True, slots=True)
class LogFile:
    """One log of an attempt or of an ApplicationMaster.

    Attributes:
        name: Such as `stderr`, `stdout` or `syslog`.
        size: Its length in bytes so far.
    """

    name: str
    size: int


class LogText(str):
    """Part of a log. It is a `str`, which a notebook shows as lines."""

    def _repr_html_(self) -> str | None:
        return log_html(self) or None

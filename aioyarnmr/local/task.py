"""What is known of a local task and its attempts."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from aioyarnmr.local.worker.spec import Counts, Failure, FileRange, Report
from aioyarnmr.models.counters import Counters
from aioyarnmr.models.ids import JobID, TaskID
from aioyarnmr.models.tasks import TaskAttempt, TaskReport, TaskState

SCHEME = "file://"


@dataclass(eq=False, slots=True)
class LocalTask:
    """A map or a reduce. `counts` and `worker` are those of its latest attempt."""

    job_id: JobID
    phase: str
    number: int
    split: list[FileRange]
    state: TaskState = TaskState.PENDING
    attempts: list[TaskAttempt] = field(default_factory=list)
    counts: Counts = field(default_factory=dict)
    worker: asyncio.Task[Failure | None] | None = None

    @property
    def id(self) -> TaskID:
        return TaskID(f"task{self.job_id.removeprefix('job')}_{self.phase[0]}_{self.number:06}")

    @property
    def progress(self) -> float:
        return self.attempts[-1].progress if self.attempts else 0.0

    @property
    def syslog(self) -> bytes:
        """A log that names the task's input."""
        ranges = [f"{SCHEME}{path}:{start}+{length}" for path, start, length in self.split]
        return "".join(f"Reading {each}\n" for each in ranges).encode()

    def begin_attempt(self) -> TaskAttempt:
        attempt_id = self.id.attempt(len(self.attempts))
        self.state, self.counts = TaskState.RUNNING, {}
        self.attempts.append(
            TaskAttempt(id=attempt_id, state=self.state, start_time=datetime.now(UTC))
        )
        return self.attempts[-1]

    def take_report(self, report: Report) -> None:
        self.counts = report.counters
        progress = min(report.progress, 1.0)
        self.attempts[-1] = replace(self.attempts[-1], progress=progress, status=report.status)

    def end_attempt(self, state: TaskState, diagnostics: str) -> None:
        self.worker = None
        self.attempts[-1] = replace(
            self.attempts[-1],
            state=state,
            diagnostics=diagnostics,
            progress=1.0 if state is TaskState.SUCCEEDED else self.progress,
            finish_time=datetime.now(UTC),
        )

    def report(self) -> TaskReport:
        if not self.attempts:
            return TaskReport(id=self.id, state=self.state)
        last = self.attempts[-1]
        return TaskReport(
            id=self.id,
            state=self.state,
            progress=last.progress,
            status=last.status,
            start_time=self.attempts[0].start_time,
            finish_time=last.finish_time if self.state.is_final else None,
            successful_attempt=last.id if self.state is TaskState.SUCCEEDED else None,
        )


def as_counters(counts: Counts) -> Counters:
    groups: dict[str, dict[str, int]] = {}
    for (group, name), value in counts.items():
        groups.setdefault(group, {})[name] = value
    return Counters(groups)

"""The few things that a runner must tell of its jobs. All the rest is derived from these."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from aioyarnmr.conf import Configuration
from aioyarnmr.models.counters import Counters
from aioyarnmr.models.ids import JobID, TaskAttemptID, TaskID
from aioyarnmr.models.queries import JobDetails, JobFilter
from aioyarnmr.models.status import JobStatus
from aioyarnmr.models.tasks import LogFile, TaskAttempt, TaskReport


class JobReports(Protocol):
    """The details of a job, running or finished.

    An unknown task or attempt raises `TaskNotFoundError`, a missing log `LogNotFoundError`, and
    what the runner cannot do `UnsupportedError`. For logs, an attempt of `None` is the
    ApplicationMaster.
    """

    async def list_jobs(self, wanted: JobFilter) -> list[JobStatus]:
        """At least the jobs that `wanted` accepts, in any order. The caller filters again."""

    async def get_job_conf(self, job_id: JobID) -> Configuration:
        """The configuration that the job runs with."""

    async def get_details(self, job_id: JobID) -> JobDetails:
        """What is too dear to put in every status."""

    async def get_counters(self, job_id: JobID) -> Counters:
        """The job's counters so far."""

    async def get_tasks(self, job_id: JobID) -> list[TaskReport]:
        """Every task, in any order, without its attempts and counters."""

    async def get_attempts(self, task_id: TaskID) -> list[TaskAttempt]:
        """A task's attempts so far, in any order."""

    async def get_task_counters(self, task_id: TaskID) -> Counters:
        """The counters of a task's best attempt."""

    async def list_logs(self, job_id: JobID, attempt_id: TaskAttemptID | None) -> list[LogFile]:
        """The logs of an attempt, with their present sizes."""

    def open_log(
        self, job_id: JobID, attempt_id: TaskAttemptID | None, name: str, start: int = 0
    ) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """A log's bytes from `start` to its present end. A negative `start` counts from the end."""

    async def kill_attempt(self, attempt_id: TaskAttemptID) -> None:
        """Kill a running attempt. It does not count as a failure, and the task is tried again."""

    async def reschedule(
        self,
        job_id: JobID,
        *,
        priority: int | None = None,
        queue: str | None = None,
        lifetime: float | None = None,
    ) -> None:
        """Change those terms of an unfinished job that are given."""

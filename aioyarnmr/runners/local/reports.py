"""`JobReports` for local jobs, which are known until their `Cluster` is closed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import (
    ClusterClosedError,
    JobNotFoundError,
    JobStateError,
    LogNotFoundError,
    TaskNotFoundError,
    UnsupportedError,
)
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.counters import Counters
from aioyarnmr.models.ids import JobID, TaskAttemptID, TaskID
from aioyarnmr.models.queries import JobDetails, JobFilter
from aioyarnmr.models.status import JobStatus
from aioyarnmr.models.tasks import LogFile, TaskAttempt, TaskReport
from aioyarnmr.runners.local.job import LocalJob
from aioyarnmr.runners.local.task import Task, as_counters

_TASKS_PER_TURN = 1000


class LocalReports:
    """Only attempts have logs: there is no ApplicationMaster."""

    def __init__(self, fs: FileSystem) -> None:
        self.jobs: dict[JobID, LocalJob] = {}
        self.is_closed = False
        self._fs = fs

    def find(self, job_id: JobID) -> LocalJob:
        if job_id not in self.jobs:
            raise JobNotFoundError(
                f"This Cluster has not run {job_id}. A local job is known only to the Cluster "
                "that it was submitted to."
            )
        return self.jobs[job_id]

    def check_open(self) -> None:
        if self.is_closed:
            raise ClusterClosedError("The Cluster was closed, which ends its local jobs.")

    async def list_jobs(self, wanted: JobFilter) -> list[JobStatus]:
        return [job.status for job in self.jobs.values()]

    async def get_job_conf(self, job_id: JobID) -> Configuration:
        return self.find(job_id).conf.copy()

    async def get_details(self, job_id: JobID) -> JobDetails:
        return JobDetails(ended_attempts=self.find(job_id).ended_attempts)

    async def get_counters(self, job_id: JobID) -> Counters:
        return self.find(job_id).counters

    async def get_tasks(self, job_id: JobID) -> list[TaskReport]:
        reports: list[TaskReport] = []
        for tasks in self.find(job_id).tasks.values():
            for start in range(0, len(tasks), _TASKS_PER_TURN):
                reports += map(Task.report, tasks[start : start + _TASKS_PER_TURN])
                await asyncio.sleep(0)
        return reports

    async def get_attempts(self, task_id: TaskID) -> list[TaskAttempt]:
        return list(self._task(task_id).attempts)

    async def get_task_counters(self, task_id: TaskID) -> Counters:
        return as_counters(self._task(task_id).counts)

    async def list_logs(self, job_id: JobID, attempt_id: TaskAttemptID | None) -> list[LogFile]:
        job = self.find(job_id)
        if attempt_id is None:
            return []
        self.check_open()
        syslog = LogFile("syslog", len(self._task_of(attempt_id).syslog))
        try:
            size = (await self._fs.stat(job.workspace.log_of(attempt_id))).length
        except FileNotFoundError:  # its worker has not got that far
            size = 0
        return [LogFile("stderr", size), syslog]

    @asynccontextmanager
    async def open_log(
        self, job_id: JobID, attempt_id: TaskAttemptID | None, name: str, start: int = 0
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        sizes = {log.name: log.size for log in await self.list_logs(job_id, attempt_id)}
        if attempt_id is None or name not in sizes:
            raise LogNotFoundError(
                f"{attempt_id or job_id} has no log {name}. In a local job only the attempts of "
                "tasks have logs: stderr and syslog."
            )
        size = sizes[name]
        offset = min(start, size) if start >= 0 else max(size + start, 0)
        if name == "stderr" and size:
            path = self.find(job_id).workspace.log_of(attempt_id)
            async with self._fs.open(path, offset, size - offset) as reader:
                yield reader
        else:
            yield _chunks(self._task_of(attempt_id).syslog[offset:size])

    async def kill_attempt(self, attempt_id: TaskAttemptID) -> None:
        task = self._task_of(attempt_id)
        if not task.worker or task.attempts[-1].id != attempt_id:
            raise JobStateError(f"{attempt_id} has ended, so it cannot be killed.")
        task.worker.cancel()
        await asyncio.wait([task.worker])

    async def reschedule(
        self,
        job_id: JobID,
        *,
        priority: int | None = None,
        queue: str | None = None,
        lifetime: float | None = None,
    ) -> None:
        raise UnsupportedError(
            "The local runner has no scheduler, so a job's priority, queue and lifetime cannot "
            "be changed once it is submitted."
        )

    def _task(self, task_id: TaskID) -> Task:
        tasks = self.find(task_id.job_id).tasks[task_id.type.lower()]
        number = int(task_id.rpartition("_")[2])
        if number >= len(tasks):
            raise TaskNotFoundError(f"{task_id.job_id} has no task {task_id}.")
        return tasks[number]

    def _task_of(self, attempt_id: TaskAttemptID) -> Task:
        task = self._task(attempt_id.task_id)
        if all(attempt.id != attempt_id for attempt in task.attempts):
            raise TaskNotFoundError(f"{task.id} has no attempt {attempt_id}.")
        return task


async def _chunks(data: bytes) -> AsyncIterator[bytes]:
    if data:
        yield data

"""One view of a job across the ResourceManager, its ApplicationMaster and the history server."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import anyio

from aioyarnmr.concurrency import gather, map_bounded
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import (
    AioYarnMRError,
    FileSystemError,
    JobNotFoundError,
    LogNotFoundError,
    TaskNotFoundError,
)
from aioyarnmr.models.applications import Application, ApplicationState
from aioyarnmr.models.counters import Counters
from aioyarnmr.models.ids import JobID, TaskAttemptID, TaskID
from aioyarnmr.models.queries import JobDetails, JobFilter
from aioyarnmr.models.status import JobStatus, RunState, to_priority
from aioyarnmr.models.tasks import LogFile, TaskAttempt, TaskReport, TaskState
from aioyarnmr.runners.recent import Recent
from aioyarnmr.runners.yarn.servers import Servers
from aioyarnmr.runners.yarn.sources import JobSources
from aioyarnmr.submission.staging import staging_root
from aioyarnmr.yarn.job_api import JobApi, JobInfo
from aioyarnmr.yarn.job_servers import ApplicationMaster
from aioyarnmr.yarn.logs import ContainerLogs, Placement

Work = TypeVar("Work", TaskReport, TaskAttempt)

PROGRESS_SECONDS = 1.0
# A request to a hung ApplicationMaster holds one of the proxy's threads long after we give up.
REST_SECONDS = 3.0
REMEMBER_SECONDS = 2.0
REMEMBERED_TASKS = 20
KEPT_JOBS = 10_000

_YARN_STATES = {
    RunState.PREP: ("NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED"),
    RunState.RUNNING: ("ACCEPTED", "RUNNING"),
    RunState.SUCCEEDED: ("FINISHED",),
    RunState.FAILED: ("FINISHED", "FAILED"),
    RunState.KILLED: ("FINISHED", "KILLED"),
}


class YarnReports:
    """`JobReports` on YARN."""

    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._sources = JobSources(servers)
        self._furthest: Recent[JobID, tuple[float, float, bool]] = Recent(KEPT_JOBS)
        self._resting_until: Recent[JobID, float] = Recent(KEPT_JOBS)

    async def describe(self, app: Application) -> JobStatus:
        """The status of a job that the ResourceManager knows, whose verdict stands."""
        self._sources.note(app)
        job_id = JobID(app.id)
        if app.state is ApplicationState.RUNNING:
            self._advance(JobStatus(id=job_id, state=RunState.RUNNING))
            if time.monotonic() >= (self._resting_until.get(job_id) or 0):
                with anyio.move_on_after(PROGRESS_SECONDS) as limit:
                    await self._note_progress(job_id)
                if limit.cancelled_caught:
                    self._resting_until.put(job_id, time.monotonic() + REST_SECONDS)
        return self._with_progress(status_of(app))

    async def describe_retired(self, job_id: JobID) -> JobStatus:
        """The status of a job that the ResourceManager does not know."""
        try:
            info = await self._sources.ask_retired(job_id, lambda job: job.get_job())
        except JobNotFoundError as error:
            raise JobNotFoundError(f"No server knows {job_id}. {error}") from error
        status = info.status
        return replace(
            status,
            is_retired=True,
            tracking_url=await self._history_page(job_id),
            failure_info="" if status.is_successful else status.failure_info,
        )

    async def remember(self, job_id: JobID) -> None:
        """Keep what is known of a job that is about to be killed, and so will leave no history."""

        async def remember_tasks() -> None:
            tasks = await self._sources.ask_master(job_id, "tasks", JobApi.get_tasks)
            started = [task for task in tasks if task.state is not TaskState.PENDING]
            started.sort(key=lambda task: task.state is TaskState.SUCCEEDED)
            await map_bounded(self.get_attempts, [task.id for task in started[:REMEMBERED_TASKS]])

        with anyio.move_on_after(REMEMBER_SECONDS), suppress(AioYarnMRError):
            if await self._note_progress(job_id):
                counters = self._sources.ask_master(job_id, "counters", JobApi.get_counters)
                await gather(counters, remember_tasks())

    async def list_jobs(self, wanted: JobFilter) -> list[JobStatus]:
        # Hadoop's versions disagree on how a queue is named, so the caller filters by that.
        apps = await self._servers.resource_manager.get_applications(
            types=["MAPREDUCE"],
            states={name for state in wanted.states for name in _YARN_STATES[state]},
            user=wanted.user,
            name=wanted.name,
            tags=wanted.tags,
            started_after=wanted.started_after,
            started_before=wanted.started_before,
        )
        statuses = []
        for app in apps:
            statuses.append(self._with_progress(status_of(app)))
            await asyncio.sleep(0)
        return statuses

    async def get_job_conf(self, job_id: JobID) -> Configuration:
        if not self._sources.has_history(job_id):
            with suppress(FileSystemError):
                root = staging_root(self._servers.conf, await self._servers.hdfs.get_user())
                xml = await self._servers.fs.read_bytes(f"{root}/{job_id}/job.xml")
                return await anyio.to_thread.run_sync(Configuration.from_xml, xml)
        if conf := await self._sources.ask(job_id, None, lambda job: job.get_conf()):
            return conf
        raise JobNotFoundError(
            f"The configuration of {job_id} is not in this user's staging folder, and the job has "
            "neither an ApplicationMaster nor a history."
        )

    async def get_details(self, job_id: JobID) -> JobDetails:
        info = await self._sources.ask(job_id, "job", lambda job: job.get_job())
        if info is None:
            return JobDetails()
        has_history = self._sources.has_history(job_id)
        return JobDetails(
            is_uber=info.status.is_uber,
            map_progress=info.status.map_progress,
            reduce_progress=info.status.reduce_progress,
            history_url=await self._history_page(job_id) if has_history else "",
            ended_attempts=info.ended_attempts,
            failed_attempts=info.failed_attempts,
        )

    async def get_counters(self, job_id: JobID) -> Counters:
        counters = await self._sources.ask(job_id, "counters", lambda job: job.get_counters())
        return counters or Counters()

    async def get_tasks(self, job_id: JobID) -> list[TaskReport]:
        tasks = await self._sources.ask(job_id, "tasks", lambda job: job.get_tasks())
        return await self._ended_with_job(job_id, tasks or [])

    async def get_attempts(self, task_id: TaskID) -> list[TaskAttempt]:
        attempts = await self._sources.ask(
            task_id.job_id, f"attempts of {task_id}", lambda job: job.get_attempts(task_id)
        )
        return await self._ended_with_job(task_id.job_id, attempts or [])

    async def get_task_counters(self, task_id: TaskID) -> Counters:
        counters = await self._sources.ask(
            task_id.job_id, f"counters of {task_id}", lambda job: job.get_task_counters(task_id)
        )
        return counters or Counters()

    async def list_logs(self, job_id: JobID, attempt_id: TaskAttemptID | None) -> list[LogFile]:
        return await (await self._logs(job_id, attempt_id)).list_files()

    @asynccontextmanager
    async def open_log(
        self, job_id: JobID, attempt_id: TaskAttemptID | None, name: str, start: int = 0
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        async with (await self._logs(job_id, attempt_id)).open(name, start) as chunks:
            yield chunks

    async def kill_attempt(self, attempt_id: TaskAttemptID) -> None:
        master = ApplicationMaster(self._servers.proxy, attempt_id.task_id.job_id)
        await master.kill_attempt(attempt_id)

    async def reschedule(
        self,
        job_id: JobID,
        *,
        priority: int | None = None,
        queue: str | None = None,
        lifetime: float | None = None,
    ) -> None:
        resource_manager, application_id = self._servers.resource_manager, job_id.application_id
        if priority is not None:
            await resource_manager.set_priority(application_id, priority)
        if queue is not None:
            await resource_manager.move_to_queue(application_id, queue)
        if lifetime is not None:
            await resource_manager.set_lifetime(application_id, lifetime)

    async def _note_progress(self, job_id: JobID) -> bool:
        """Whether the ApplicationMaster answered."""
        try:
            info: JobInfo = await self._sources.ask_master(job_id, "job", JobApi.get_job)
        except AioYarnMRError:
            return False
        self._advance(info.status)
        return True

    def _advance(self, status: JobStatus) -> None:
        maps, reduces, is_uber = self._furthest.get(status.id) or (0.0, 0.0, False)
        progress = max(maps, status.map_progress), max(reduces, status.reduce_progress)
        self._furthest.put(status.id, (*progress, is_uber or status.is_uber))

    def _with_progress(self, status: JobStatus) -> JobStatus:
        if not (furthest := self._furthest.get(status.id)):
            return status
        return replace(
            status,
            # YARN puts a job back among the waiting while it restarts the ApplicationMaster.
            state=status.state if status.is_complete else RunState.RUNNING,
            map_progress=max(status.map_progress, furthest[0]),
            reduce_progress=max(status.reduce_progress, furthest[1]),
            is_uber=furthest[2],
        )

    async def _ended_with_job(self, job_id: JobID, known: list[Work]) -> list[Work]:
        """What was last seen running has stopped, if its job has."""
        if not self._sources.has_ended(job_id):
            return known
        return await map_bounded(_stopped, known, 1)

    async def _history_page(self, job_id: JobID) -> str:
        urls = await self._servers.history.urls()
        return f"{urls[0]}/jobhistory/job/{job_id}" if urls else ""

    async def _logs(self, job_id: JobID, attempt_id: TaskAttemptID | None) -> ContainerLogs:
        places = await (self._places_of(attempt_id) if attempt_id else self._masters(job_id))
        for container_id, node in reversed(places):
            if container_id:
                servers = self._servers.node(node), self._servers.history
                return ContainerLogs(container_id, *servers, partial(self._are_logs_moving, job_id))
        raise LogNotFoundError(f"{attempt_id or job_id} has not started, so it has no logs.")

    async def _are_logs_moving(self, job_id: JobID) -> bool:
        try:
            app = await self._servers.resource_manager.get_application(job_id.application_id)
        except JobNotFoundError:
            return False
        return app.has_ended and app.log_aggregation_status in ("NOT_START", "RUNNING")

    async def _places_of(self, attempt_id: TaskAttemptID) -> list[Placement]:
        for attempt in await self.get_attempts(attempt_id.task_id):
            if attempt.id == attempt_id:
                return [Placement(attempt.container_id, attempt.node)]
        raise TaskNotFoundError(f"No server knows {attempt_id}.")

    async def _masters(self, job_id: JobID) -> list[Placement]:
        resource_manager = self._servers.resource_manager
        try:
            attempts = await resource_manager.get_application_attempts(job_id.application_id)
        except JobNotFoundError:
            return await self._sources.ask_retired(job_id, lambda job: job.get_masters())
        return [Placement(each.container_id, each.node_http_address) for each in attempts]


async def _stopped(work: Work) -> Work:
    return work if work.state.is_final else replace(work, state=TaskState.KILLED)


def status_of(app: Application) -> JobStatus:
    """What the ResourceManager alone says of a job."""
    if app.has_ended:
        known = app.final_status in (RunState.SUCCEEDED, RunState.KILLED)
        state = RunState(app.final_status) if known else RunState.FAILED
    else:
        state = RunState.RUNNING if app.state is ApplicationState.RUNNING else RunState.PREP
    done = float(state is RunState.SUCCEEDED)
    return JobStatus(
        id=JobID(app.id),
        state=state,
        name=app.name,
        user=app.user,
        queue=app.queue,
        priority=to_priority(max(app.priority, 0)),
        map_progress=done,
        reduce_progress=done,
        start_time=app.started_time,
        finish_time=app.finished_time,
        tracking_url=app.tracking_url,
        scheduling_info=app.diagnostics.strip() if state is RunState.PREP else "",
        failure_info=app.diagnostics.strip() if app.has_ended and not done else "",
        tags=app.application_tags,
    )

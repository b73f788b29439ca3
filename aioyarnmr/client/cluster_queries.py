"""Asking a cluster about its jobs, queues and nodes."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, cast

from aioyarnmr.client.backend import Backend
from aioyarnmr.client.jar_job import JarJob
from aioyarnmr.client.job import Job
from aioyarnmr.client.tracker import TrackedJob
from aioyarnmr.concurrency import map_bounded
from aioyarnmr.errors import AioYarnMRError, ConfigurationError, QueueNotFoundError
from aioyarnmr.models.cluster import ClusterMetrics, Node, Queue
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.jar_definition import LAUNCHER_TAG
from aioyarnmr.models.queries import JobFilter, is_same_queue
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.models.text import printable
from aioyarnmr.runners.overview import Overview, ThisMachine

if TYPE_CHECKING:
    from aioyarnmr.client.cluster import Cluster

QUEUE_OPERATIONS = ("SUBMIT_APPLICATIONS", "ADMINISTER_QUEUE")


class ClusterQueries:
    """The questions that a `Cluster` answers."""

    _backend: Backend

    async def get_job(self, job_id: str) -> Job:
        """A handle on a job, by its job or application id, whoever submitted it.

        Raises:
            JobNotFoundError: No server knows it.
        """
        tracked = await (await self._backend.tracker()).find(JobID(job_id))
        with suppress(AioYarnMRError):  # a job's status does not depend on its files
            await tracked.get_conf()
        return self._handle(tracked)

    async def get_all_jobs(
        self,
        *,
        states: Iterable[RunState | str] = (),
        user: str | None = None,
        queue: str | None = None,
        name: str | None = None,
        tags: Iterable[str] = (),
        started_after: datetime | None = None,
        started_before: datetime | None = None,
        limit: int | None = None,
    ) -> list[Job]:
        """The jobs that the ResourceManager knows and that pass every filter, newest first.

        It takes one request, and each job's `get_status(max_age=...)` starts from its reply. Only
        `get_job` fetches a job's `conf`, which its other settings are read from.

        Args:
            states: Any of these.
            user: Submitted by this user.
            queue: In this queue, by its name or its path.
            name: With exactly this name.
            tags: With any of these tags.
            started_after: Submitted at or after this time.
            started_before: Submitted at or before this time.
            limit: No more than this many.
        """
        if limit is not None and limit < 0:
            raise ConfigurationError(f"limit cannot be {limit}. Raise it.")
        wanted = JobFilter(
            states=tuple(map(_run_state, _each(states))),
            user=user,
            queue=queue,
            name=name,
            tags=_each(tags),
            started_after=started_after,
            started_before=started_before,
        )
        tracker = await self._backend.tracker()
        statuses = await tracker.runner.reports.list_jobs(wanted)
        statuses.sort(key=lambda job: job.start_time.timestamp() if job.start_time else 0)
        jobs: list[Job] = []
        for status in reversed(statuses):
            if len(jobs) != limit and wanted.accepts(status):
                jobs.append(self._handle(tracker.track(status)))
            await asyncio.sleep(0)
        return jobs

    async def get_all_job_statuses(self, **filters: Any) -> list[JobStatus]:
        """The status of each job that `get_all_jobs` finds with these filters, in one request."""
        return [job._submitted.status for job in await self.get_all_jobs(**filters)]

    async def get_queues(self) -> list[Queue]:
        """Every queue below the root, parents first."""
        return list((await self._root_queue()).descendants())

    async def get_root_queues(self) -> list[Queue]:
        """The queues directly below the root."""
        return list((await self._root_queue()).children)

    async def get_child_queues(self, name: str) -> list[Queue]:
        """The queues directly below one."""
        return list((await self.get_queue(name)).children)

    async def get_queue(self, name: str) -> Queue:
        """A queue, by its path, or by its name if no other has that.

        Raises:
            QueueNotFoundError: No queue has that name, or several have.
        """
        root = await self._root_queue()
        queues = [root, *root.descendants()]
        found = [queue for queue in queues if is_same_queue(name, queue.path)]
        if len(found) != 1:
            paths = ", ".join(queue.path for queue in found or queues)
            raise QueueNotFoundError(printable(f"{name!r} is not one queue. Choose from: {paths}."))
        return found[0]

    async def get_queue_acls_for_current_user(self) -> dict[str, list[str]]:
        """For each queue's path, which of `SUBMIT_APPLICATIONS` and `ADMINISTER_QUEUE` we may."""
        overview = await self._overview()

        async def allowed(path: str) -> list[str]:
            return [op for op in QUEUE_OPERATIONS if await overview.has_queue_access(path, op)]

        paths = [queue.path for queue in await self.get_queues()]
        return dict(zip(paths, await map_bounded(allowed, paths), strict=True))

    async def get_cluster_status(self) -> ClusterMetrics:
        """The totals of applications, memory, cores and nodes."""
        return await (await self._overview()).get_metrics()

    async def get_active_task_trackers(self) -> list[Node]:
        """The nodes that are running. `resource_manager.get_nodes()` gives the others too."""
        return await (await self._overview()).get_nodes(["RUNNING"])

    def _handle(self, tracked: TrackedJob) -> Job:
        kind = JarJob if LAUNCHER_TAG in tracked.status.tags else Job
        return kind._attach(cast("Cluster", self), tracked)

    async def _root_queue(self) -> Queue:
        return await (await self._overview()).get_root_queue()

    async def _overview(self) -> Overview:
        runner = (await self._backend.tracker()).runner
        return ThisMachine(runner.reports) if runner.is_local else self._backend.resource_manager


def _each(items: Iterable[str]) -> tuple[str, ...]:
    return (items,) if isinstance(items, str) else tuple(items)


def _run_state(name: str) -> RunState:
    try:
        return RunState(name.strip().upper())
    except ValueError:
        raise ConfigurationError(
            f"A state is one of {', '.join(RunState)}; not {name!r}."
        ) from None

"""A cluster's nodes and queues, and what stands for them when jobs run on this machine."""

import os
import platform
from collections import Counter
from collections.abc import Iterable
from typing import Protocol

from aioyarnmr.models.cluster import ClusterMetrics, Node, Queue
from aioyarnmr.models.queries import JobFilter
from aioyarnmr.models.status import RunState
from aioyarnmr.runners.reports import JobReports


class Overview(Protocol):
    """The part of the ResourceManager's API that `Cluster` asks."""

    async def get_metrics(self) -> ClusterMetrics:
        """The cluster's totals."""

    async def get_nodes(self, states: Iterable[str] = ()) -> list[Node]:
        """The nodes, or those in any of `states`."""

    async def get_root_queue(self) -> Queue:
        """The tree of queues."""

    async def has_queue_access(self, queue: str, operation: str) -> bool:
        """Whether this user may do this in a queue."""


class ThisMachine:
    """An `Overview` of one node, with one queue that is open to all."""

    def __init__(self, reports: JobReports) -> None:
        self._reports = reports

    async def get_metrics(self) -> ClusterMetrics:
        jobs = Counter(job.state for job in await self._reports.list_jobs(JobFilter()))
        return ClusterMetrics.model_validate(
            {
                "apps_submitted": jobs.total(),
                "apps_pending": jobs[RunState.PREP],
                "apps_running": jobs[RunState.RUNNING],
                "apps_completed": jobs[RunState.SUCCEEDED],
                "apps_failed": jobs[RunState.FAILED],
                "apps_killed": jobs[RunState.KILLED],
                "total_vcores": os.cpu_count() or 1,
                "total_nodes": 1,
                "active_nodes": 1,
            }
        )

    async def get_nodes(self, states: Iterable[str] = ()) -> list[Node]:
        node = Node.model_validate({"id": "local", "state": "RUNNING", "host": platform.node()})
        return [node] if node.state in (states or [node.state]) else []

    async def get_root_queue(self) -> Queue:
        metrics = await self.get_metrics()
        live = metrics.apps_pending + metrics.apps_running
        only = Queue(path="root.default", applications=live)
        return Queue(path="root", applications=live, children=(only,))

    async def has_queue_access(self, queue: str, operation: str) -> bool:
        return True

"""Asking a cluster about its jobs, queues and nodes."""

from contextlib import suppress
from typing import TYPE_CHECKING, cast

from aioyarnmr.client.backend import Backend
from aioyarnmr.client.job import Job
from aioyarnmr.errors import AioYarnMRError
from aioyarnmr.models.ids import JobID

if TYPE_CHECKING:
    from aioyarnmr.client.cluster import Cluster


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
        return Job._attach(cast("Cluster", self), tracked)

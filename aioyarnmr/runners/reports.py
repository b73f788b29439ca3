"""What either runner can tell of its jobs."""

from typing import Protocol

from aioyarnmr.conf import Configuration
from aioyarnmr.models.ids import JobID


class JobReports(Protocol):
    """The details of a job, running or finished."""

    async def get_job_conf(self, job_id: JobID) -> Configuration:
        """The configuration that the job runs with."""

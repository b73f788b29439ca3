"""`ClientProtocol`: all that a `Job` asks of whatever runs it."""

from typing import Protocol

from aioyarnmr.models.status import JobStatus
from aioyarnmr.runners.reports import JobReports
from aioyarnmr.submission.launcher import Launcher


class ClientProtocol(Launcher, Protocol):
    """A runner: it starts and stops jobs, waits for them, and reports on them."""

    @property
    def reports(self) -> JobReports:
        """What can be learnt of a job besides its status."""

    async def wait_for_completion(self, status: JobStatus) -> JobStatus:
        """The final status of a job that was last seen unfinished."""

    async def aclose(self) -> None:
        """Wake every waiter with `ClusterClosedError`."""

"""What a submitter needs of whatever runs its jobs."""

from typing import Protocol

from aioyarnmr.conf import Configuration
from aioyarnmr.models.credentials import Credentials
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.status import JobStatus


class Launcher(Protocol):
    """The part of a runner that starts and stops jobs."""

    is_local: bool
    """Whether tasks run on this machine: they read its files, and their output is renamed into
    place once it is whole."""

    async def get_user(self) -> str:
        """The short name under which jobs run."""

    async def needs_tokens(self) -> bool:
        """Whether jobs run under Kerberos, even if no setting at hand says so."""

    async def new_job_id(self, conf: Configuration) -> JobID:
        """An unused id. Raises if a job with this configuration could never run."""

    async def launch(self, job_id: JobID, conf: Configuration, given: Credentials) -> JobStatus:
        """Start the job staged in `mapreduce.job.dir`. Starting it again changes nothing.

        It carries the `given` tokens and secrets, and any other tokens that it needs.
        """

    async def get_job_status(self, job_id: JobID) -> JobStatus:
        """The job's status now. Raises `JobNotFoundError` if nobody knows of it."""

    async def kill_job(self, job_id: JobID) -> JobStatus:
        """Kill the job unless it has ended, and return its final status."""

    async def wait_until_quiet(self, job_id: JobID) -> None:
        """Wait until no process of a job that has ended can still write a file."""

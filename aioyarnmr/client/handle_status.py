"""Asking how a submitted job is doing."""

from contextlib import suppress
from datetime import datetime
from typing import ClassVar

from aioyarnmr.client.tracker import TrackedJob
from aioyarnmr.errors import JobNotFoundError, JobStateError, RequestError
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.queries import JobDetails
from aioyarnmr.models.status import JobState, JobStatus, RunState
from aioyarnmr.runners.reports import JobReports


class StatusQueries:
    """The status of a submitted job. Before `submit()`, each query raises `JobStateError`."""

    MAX_JOBSTATUS_AGE: ClassVar[float] = 2.0
    """Seconds for which the four progress methods are content with a status."""

    _tracked: TrackedJob | None = None

    @property
    def state(self) -> JobState:
        """`DEFINE` until the job has been submitted, then `RUNNING` for good."""
        return JobState.RUNNING if self._tracked else JobState.DEFINE

    @property
    def id(self) -> JobID | None:
        """The job's id, once it has been submitted."""
        return self._tracked.status.id if self._tracked else None

    @property
    def start_time(self) -> datetime | None:
        """When the job was submitted."""
        return self._submitted.status.start_time

    @property
    def tracking_url(self) -> str:
        """The job's page in a browser as of the latest status, or `""` while it has none."""
        return self._submitted.status.tracking_url

    @property
    def scheduling_info(self) -> str:
        """Why the job was still waiting at the latest status, in the scheduler's words."""
        return self._submitted.status.scheduling_info

    @property
    def job_file(self) -> str:
        """Where its job.xml is until the job ends, or `""` if that is not known."""
        conf = self._submitted.conf
        folder = conf.get("mapreduce.job.dir") if conf else None
        return f"{folder}/job.xml" if folder else ""

    async def get_status(self, max_age: float = 0.0) -> JobStatus:
        """The job's status, no older than `max_age` seconds. Concurrent calls share a request."""
        return await self._submitted.get_status(max_age)

    async def get_job_state(self) -> RunState:
        """Where the job is in its life."""
        return (await self.get_status()).state

    async def is_complete(self) -> bool:
        """Whether the job has ended, in any way."""
        return (await self.get_status()).is_complete

    async def is_successful(self) -> bool:
        """Whether the job has ended well."""
        return (await self.get_status()).is_successful

    async def is_retired(self) -> bool:
        """Whether the ResourceManager has forgotten the job."""
        return (await self.get_status()).is_retired

    async def is_uber(self) -> bool:
        """Whether the tasks run inside the ApplicationMaster. False until that is known."""
        return self._submitted.status.is_uber or (await self._get_details()).is_uber

    async def get_history_url(self) -> str:
        """The job's page on the history server, or `""` while it has none."""
        return (await self._get_details()).history_url if await self.is_complete() else ""

    async def map_progress(self) -> float:
        """From 0 to 1. As in Java, once a job has failed, its failed maps count as done."""
        return max(source.map_progress for source in await self._progress_sources())

    async def reduce_progress(self) -> float:
        """From 0 to 1, counted as `map_progress` is."""
        return max(source.reduce_progress for source in await self._progress_sources())

    async def setup_progress(self) -> float:
        """0 until the job runs, then 1."""
        return (await self.get_status(self.MAX_JOBSTATUS_AGE)).setup_progress

    async def cleanup_progress(self) -> float:
        """0 until the job ends, then 1."""
        return (await self.get_status(self.MAX_JOBSTATUS_AGE)).cleanup_progress

    async def get_finish_time(self) -> datetime | None:
        """When the job ended, if it has."""
        return (await self.get_status()).finish_time

    async def get_priority(self) -> int:
        """The priority that YARN gives the job, which the cluster may have capped."""
        return (await self.get_status()).priority

    async def _progress_sources(self) -> list[JobStatus | JobDetails]:
        """How far a failed job got is only in its history, which a status never waits for."""
        status = await self.get_status(self.MAX_JOBSTATUS_AGE)
        if status.is_complete and not status.is_successful:
            with suppress(RequestError, JobNotFoundError):
                return [status, await self._get_details()]
        return [status]

    async def _get_details(self) -> JobDetails:
        return await self._reports.get_details(self._job_id)

    @property
    def _job_id(self) -> JobID:
        return self._submitted.status.id

    @property
    def _reports(self) -> JobReports:
        return self._submitted.tracker.runner.reports

    @property
    def _submitted(self) -> TrackedJob:
        if self._tracked is None:
            raise JobStateError("The job has not been submitted. Await job.submit() first.")
        return self._tracked

"""What a `Cluster` knows of its jobs, shared by every handle on them."""

import asyncio
import time
from collections import OrderedDict
from functools import cached_property, partial
from weakref import WeakValueDictionary

from aioyarnmr.client.watching import Watching
from aioyarnmr.concurrency import Pace, Rollbacks, Shared, gather
from aioyarnmr.conf import Configuration
from aioyarnmr.models.definition import JobDefinition
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.jar_definition import LAUNCHER_TAG, child_tag
from aioyarnmr.models.queries import JobFilter
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.runners.protocol import ClientProtocol
from aioyarnmr.runners.tasks import CompletionEvents
from aioyarnmr.submission.staged_job import StagedJob
from aioyarnmr.submission.staging import staging_root
from aioyarnmr.submission.submitter import JobSubmitter

REMEMBERED_JOBS = 2_000


class JobTracker:
    """One user's jobs on one runner: those with a handle, and the most recent of the rest."""

    def __init__(
        self,
        runner: ClientProtocol,
        submitter: JobSubmitter,
        rollbacks: Rollbacks,
        site: Configuration,
        watch_pace: Pace,
    ) -> None:
        self.runner = runner
        self.submitter = submitter
        self.rollbacks = rollbacks
        self.site = site
        self.watching = Watching(runner, watch_pace)
        self.running_jobs = 0
        self._jobs: WeakValueDictionary[JobID, TrackedJob] = WeakValueDictionary()
        self._recent: OrderedDict[JobID, TrackedJob] = OrderedDict()

    async def submit(self, definition: JobDefinition) -> "TrackedJob":
        """Submit a job, and take on clearing up after it."""
        self.running_jobs += 1
        try:
            submission = await self.submitter.submit(definition, self.running_jobs - 1)
        finally:
            self.running_jobs -= 1
        job = self.track(submission.status)
        job.adopt(submission.staged)
        job.conf = submission.conf
        return job

    async def find(self, job_id: JobID) -> "TrackedJob":
        """The job with this id."""
        return self._jobs.get(job_id) or self.track(await self.runner.get_job_status(job_id))

    def track(self, status: JobStatus) -> "TrackedJob":
        """The job that a fresh status is of."""
        job = self._jobs.setdefault(status.id, TrackedJob(self, status))
        job.record(status)
        self._recent[status.id] = job
        self._recent.move_to_end(status.id)
        if len(self._recent) > REMEMBERED_JOBS:
            self._recent.popitem(last=False)
        return job


class TrackedJob:
    """A job's latest status. An ending is told only once it has been cleared up after."""

    def __init__(self, tracker: JobTracker, status: JobStatus) -> None:
        self.tracker = tracker
        self.status = status
        self.conf: Configuration | None = None
        self._seen_at = time.monotonic()
        self._staged: StagedJob | None = None
        self._settling = asyncio.Lock()
        self._refresh = Shared(self._fetch)

    @property
    def settings(self) -> Configuration:
        """The job's configuration if it is at hand, else the cluster's."""
        return self.conf or self.tracker.site

    @cached_property
    def events(self) -> CompletionEvents:
        """Its ended attempts, which all handles number alike."""
        return CompletionEvents(self.tracker.runner.reports)

    def record(self, status: JobStatus) -> None:
        """Take in a fresh status. A slow reply cannot undo an ending."""
        if not self.status.is_complete:
            self.status, self._seen_at = status, time.monotonic()

    def adopt(self, staged: StagedJob) -> None:
        """Clear up `staged` when the job is seen to end."""
        self.tracker.running_jobs += self._staged is None
        self._staged = staged

    async def get_status(self, max_age: float = 0.0) -> JobStatus:
        """The status, fetched anew unless it is final or younger than `max_age` seconds."""
        if not self.status.is_complete and time.monotonic() - self._seen_at >= max_age:
            await self._refresh()
        return await self._settled()

    async def get_conf(self) -> Configuration:
        """The configuration that the job runs with."""
        if self.conf is None:
            self.conf = await self.tracker.runner.reports.get_job_conf(self.status.id)
        return self.conf

    async def wait(self) -> JobStatus:
        """The final status."""
        if not self.status.is_complete:
            self.record(await self.tracker.runner.wait_for_completion(self.status))
        return await self._settled()

    async def kill(self) -> JobStatus:
        """Kill the job unless it has ended, and return its final status."""
        runner, job_id = self.tracker.runner, self.status.id
        if not self.status.is_complete:
            self.record(await runner.kill_job(job_id))
            if not self._staged and self.status.user == await runner.get_user():
                # A kill through YARN gives the ApplicationMaster no time to remove this.
                root = staging_root(self.tracker.site, self.status.user)
                self.adopt(StagedJob(job_id, f"{root}/{job_id}"))
        return await self._settled()

    async def _fetch(self) -> None:
        self.record(await self.tracker.runner.get_job_status(self.status.id))

    async def _settled(self) -> JobStatus:
        status = self.status
        if status.is_complete:
            async with self._settling:
                if staged := self._staged:
                    self._staged = None
                    self.tracker.running_jobs -= 1
                    clear_up = partial(self._clear_up, staged)
                    await self.tracker.rollbacks.run(f"clear up after {status.id}", clear_up)
        return status

    async def _clear_up(self, staged: StagedJob) -> None:
        tracker, status = self.tracker, self.status
        await tracker.submitter.settle(staged, succeeded=status.is_successful)
        # Only now is a launcher's driver gone, and unable to start another job.
        if status.state is RunState.KILLED and LAUNCHER_TAG in status.tags:
            children = await tracker.runner.reports.list_jobs(
                JobFilter(tags=(child_tag(status.id),))
            )
            await gather(*(tracker.track(child).kill() for child in children))

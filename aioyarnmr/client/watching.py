"""Keeping the status of watched jobs fresh, at a cost that does not grow with their number."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from aioyarnmr.concurrency import Pace, Shared, outlast, spawn
from aioyarnmr.conf import Configuration
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.queries import JobFilter
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.runners.protocol import ClientProtocol

if TYPE_CHECKING:
    from aioyarnmr.client.tracker import TrackedJob

INTERVAL = "mapreduce.client.progressmonitor.pollinterval"
SHORTEST_SECONDS = 0.05
LISTING_SECONDS = 0.5
LISTED_PER_SECOND = 200

Listener = Callable[[JobStatus], Awaitable[object]]

logger = logging.getLogger(__name__)


def progress_interval(conf: Configuration, default: float = 1.0) -> float:
    """Seconds between two looks at a job. As in Java, a value below 1 gives the default."""
    milliseconds = conf.get_int(INTERVAL, 0)
    return max(milliseconds / 1000, SHORTEST_SECONDS) if milliseconds > 0 else default


class Watching:
    """Refreshes one tracker's watched jobs. `pace` is the bound of the whole `Cluster`."""

    def __init__(self, runner: ClientProtocol, pace: Pace) -> None:
        self.watchers: Counter[TrackedJob] = Counter()
        self._runner = runner
        self._pace = pace
        self._refreshes: dict[TrackedJob, Shared[None]] = {}
        self._listing_pace = Pace(LISTING_SECONDS)
        self._waiting_jobs = Shared(self._list_waiting_jobs)

    async def follow(self, job: "TrackedJob", listener: Listener | None = None) -> JobStatus:
        """The final status. Until then `listener` is told of each refresh, and cannot delay it."""
        if job not in self._refreshes:
            seconds = progress_interval(job.settings, 0.2 if self._runner.is_local else 1.0)
            self._refreshes[job] = Shared(partial(self._refresh, job, Pace(seconds)))
        self.watchers[job] += 1
        listening = spawn(self._tell(job, listener))
        try:
            return await job.wait()
        finally:
            self.watchers[job] -= 1
            if not self.watchers[job]:
                del self.watchers[job], self._refreshes[job]
            listening.cancel()
            await outlast([listening])

    async def turn(self) -> None:
        """Wait until the bound allows another question."""
        if not self._runner.is_local:
            await self._pace.turn()

    async def _tell(self, job: "TrackedJob", listener: Listener | None) -> None:
        while not job.status.is_complete:
            try:
                await self._refreshes[job]()
                if listener and not job.status.is_complete:
                    await listener(job.status)
            except Exception as error:  # an outage is the poller's to report
                logger.debug("Could not follow %s: %r", job.status.id, error)

    async def _refresh(self, job: "TrackedJob", interval: Pace) -> None:
        await interval.turn()
        if job.status.state is RunState.PREP and not self._runner.is_local:
            listed = (await self._waiting_jobs()).get(job.status.id)
            if listed and listed.state is job.status.state is RunState.PREP:
                job.record(listed)
                return
        await self.turn()
        await job.get_status()

    async def _list_waiting_jobs(self) -> dict[JobID, JobStatus]:
        """However many jobs have yet to start, they take one turn."""
        await self._listing_pace.turn()
        await self.turn()
        waiting = [job.status for job in self.watchers if job.status.state is RunState.PREP]
        users = {status.user for status in waiting}
        wanted = JobFilter(
            states=(RunState.PREP,),
            user=users.pop() if len(users) == 1 else None,
            started_after=min(filter(None, (each.start_time for each in waiting)), default=None),
        )
        listed = await self._runner.reports.list_jobs(wanted) if waiting else []
        self._listing_pace.hold(len(listed) / LISTED_PER_SECOND)
        return {status.id: status for status in listed}

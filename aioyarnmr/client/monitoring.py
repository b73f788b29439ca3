"""Following a job as it runs."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import replace

from aioyarnmr.client.display.job_monitor import JobMonitor
from aioyarnmr.client.display.panels import gist
from aioyarnmr.client.handle import JobHandle
from aioyarnmr.concurrency import outlast, spawn
from aioyarnmr.models.status import JobStatus, RunState


class JobMonitoring(JobHandle):
    """A submitted job that can be watched and shown."""

    async def monitor_and_print_job(self) -> bool:
        """Show the job until it ends, then its counters and any cause of failure.

        It returns whether the job succeeded. Cancelling it leaves the job running.
        """
        return (await JobMonitor(self, explains=True).run()).is_successful

    async def watch(self) -> AsyncGenerator[JobStatus, None]:
        """Yield the latest known status, then each change, and last the final status.

        A reader that falls behind holds nobody up: it is given the latest status of each state
        that it missed. Leaving the loop leaves the job running.
        """
        job = self._submitted
        unread: dict[RunState, JobStatus] = {}
        has_news = asyncio.Event()
        told: JobStatus | None = None

        async def note(status: JobStatus) -> None:
            nonlocal told
            essence = replace(status, scheduling_info=gist(status))
            if essence != told and not status.is_complete:
                told, unread[status.state] = essence, status
                has_news.set()

        await note(job.status)
        following = spawn(job.tracker.watching.follow(job, note))
        following.add_done_callback(lambda _: has_news.set())
        try:
            while unread or not following.done():
                if unread:
                    yield unread.pop(next(iter(unread)))
                else:
                    has_news.clear()
                    await has_news.wait()
            yield following.result()
        finally:
            following.cancel()
            await outlast([following])

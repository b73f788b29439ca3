"""Following a job as it runs."""

from aioyarnmr.client.handle import JobHandle


class JobMonitoring(JobHandle):
    """A submitted job that can be watched and shown."""

    async def monitor_and_print_job(self) -> bool:
        """Wait for the end, and return whether the job succeeded."""
        return (await self._submitted.wait()).is_successful

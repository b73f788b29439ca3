"""Steering a submitted job, and learning why it failed."""

from typing import Any

from aioyarnmr.client.handle_tasks import TaskQueries
from aioyarnmr.errors import (
    JobDefinitionError,
    JobFailedError,
    JobKilledError,
    JobStateError,
)
from aioyarnmr.models.diagnosis import Diagnosis
from aioyarnmr.models.status import JobStatus, RunState, to_priority
from aioyarnmr.runners.diagnosis import diagnose


class JobHandle(TaskQueries):
    """A submitted job. Before `submit()`, all but `set_priority` raise `JobStateError`."""

    priority: Any

    async def kill_job(self) -> None:
        """Kill the job, unless it has ended; wait until it is gone, and clear up after it."""
        await self._submitted.kill()

    async def kill_task(self, attempt_id: str) -> None:
        """Kill an attempt, unless it has ended. The task is tried again, and has not failed."""
        attempt = await self._get_attempt(attempt_id)
        if not attempt.state.is_final:
            await self._reports.kill_attempt(attempt.id)

    async def set_priority(self, priority: int | str) -> None:
        """Set the priority, before or during the run. `get_priority()` tells if it was capped.

        Args:
            priority: A `JobPriority`, its name, or any integer.
        """
        if self._tracked:
            await self._reschedule(priority=int(to_priority(priority)))
        else:
            self.priority = priority

    async def move_to_queue(self, queue: str) -> None:
        """Move the job to another queue, whether it waits or runs."""
        await self._reschedule(queue=queue)

    async def set_lifetime(self, seconds: float) -> None:
        """Have YARN kill the job if it is still there `seconds` after its submission."""
        if not 0 < seconds < 10**10:
            raise JobDefinitionError(f"A lifetime is a positive number of seconds, not {seconds}.")
        await self._reschedule(lifetime=seconds)

    async def diagnose(self) -> Diagnosis | None:
        """The likeliest cause of the job's failure, or `None` unless it failed or was killed."""
        status = await self.get_status()
        if not status.is_complete or status.is_successful:
            return None
        return await diagnose(self._reports, status)

    async def _reschedule(self, **terms: Any) -> None:
        if await self.is_complete():
            raise JobStateError(f"{self.id} has ended, so its {', '.join(terms)} cannot change.")
        await self._reports.reschedule(self._job_id, **terms)

    async def _successful_status(self) -> JobStatus:
        status = await self.get_status()
        if not status.is_complete:
            raise JobStateError(f"{self.id} has not ended. Await job.wait_for_completion() first.")
        if diagnosis := await self.diagnose():
            kind = JobKilledError if status.state is RunState.KILLED else JobFailedError
            raise kind(f"{self.id} {status.state}: {diagnosis}", status=status, diagnosis=diagnosis)
        return status

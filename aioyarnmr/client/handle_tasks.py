"""Looking inside a submitted job: counters, tasks and logs."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

from aioyarnmr.client.handle_status import StatusQueries
from aioyarnmr.errors import JobDefinitionError, TaskNotFoundError
from aioyarnmr.models.counters import Counters
from aioyarnmr.models.ids import TaskAttemptID, TaskType
from aioyarnmr.models.tasks import LogFile, LogText, TaskAttempt, TaskCompletionEvent, TaskReport
from aioyarnmr.runners.logs import follow_log, read_tail
from aioyarnmr.runners.tasks import get_task_reports

TAIL_BYTES = 16 * 1024


class TaskQueries(StatusQueries):
    """The inside of a job, running or finished.

    Of a job that was killed through YARN, and so left no history, they give what was last known.
    """

    async def get_counters(self) -> Counters:
        """The job's counters so far: Hadoop's own, and those that its tasks count."""
        return await self._reports.get_counters(self._job_id)

    async def get_task_reports(
        self, task_type: TaskType | str, *, details: bool = True
    ) -> list[TaskReport]:
        """The tasks of one type, in order.

        Args:
            task_type: `TaskType.MAP` or `TaskType.REDUCE`. Java's other types have no tasks.
            details: Whether to fill in attempts and counters, at two requests a task.
        """
        kind = TaskType.__members__.get(str(task_type).strip().upper())
        if kind is None:
            raise TaskNotFoundError(f"A task's type is MAP or REDUCE, not {task_type!r}.")
        return await get_task_reports(self._reports, self._job_id, kind, details=details)

    async def get_task_diagnostics(self, attempt_id: str) -> list[str]:
        """Hadoop's own words on an attempt, if it has any. `diagnose()` reads the logs too."""
        diagnostics = (await self._get_attempt(attempt_id)).diagnostics
        return [diagnostics] if diagnostics else []

    async def get_task_completion_events(
        self, start: int = 0, count: int = 10
    ) -> list[TaskCompletionEvent]:
        """Up to `count` endings of attempts, from number `start` on. A number never changes."""
        if start < 0 or count < 0:
            raise JobDefinitionError(f"start and count cannot be negative: {start}, {count}.")
        return await self._submitted.events.get(await self.get_status(), start, count)

    async def list_logs(self, attempt: str | None = None) -> list[LogFile]:
        """The logs of an attempt, or by default of the ApplicationMaster."""
        return await self._reports.list_logs(self._job_id, self._log_writer(attempt))

    async def tail_log(
        self, name: str = "stderr", attempt: str | None = None, *, size: int = TAIL_BYTES
    ) -> LogText:
        """The last `size` bytes of a log, as text. The other arguments are those of `open_log`."""
        writer = self._log_writer(attempt)
        return LogText(await read_tail(self._reports, self._job_id, writer, name, size))

    @asynccontextmanager
    async def open_log(
        self,
        name: str = "stderr",
        attempt: str | None = None,
        *,
        start: int = 0,
        follow: bool = False,
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Stream a log in constant memory: `async with job.open_log() as chunks`.

        Args:
            name: Such as `stderr`, `stdout` or `syslog`.
            attempt: Whose log to read. By default the ApplicationMaster's.
            start: The first byte. A negative one counts from the end.
            follow: Whether to wait for more, until the attempt or the job has ended.

        Raises:
            LogNotFoundError: There is no such log, or it is no longer kept.
        """
        writer = self._log_writer(attempt)
        log = (self._job_id, writer, name, start)
        async with (
            aclosing(follow_log(self._reports, *log, partial(self._has_ended, writer)))
            if follow
            else self._reports.open_log(*log)
        ) as chunks:
            yield chunks

    async def _has_ended(self, attempt_id: TaskAttemptID | None) -> bool:
        if (await self.get_status(self.MAX_JOBSTATUS_AGE)).is_complete:
            return True
        return attempt_id is not None and (await self._get_attempt(attempt_id)).state.is_final

    async def _get_attempt(self, text: str) -> TaskAttempt:
        attempt_id = self._own_attempt(text)
        for attempt in await self._reports.get_attempts(attempt_id.task_id):
            if attempt.id == attempt_id:
                return attempt
        raise TaskNotFoundError(f"No server knows {attempt_id}.")

    def _log_writer(self, text: str | None) -> TaskAttemptID | None:
        return None if text is None else self._own_attempt(text)

    def _own_attempt(self, text: str) -> TaskAttemptID:
        attempt_id = TaskAttemptID(text)
        if attempt_id.task_id.job_id != self._job_id:
            raise TaskNotFoundError(f"{attempt_id} is not part of {self._job_id}.")
        return attempt_id

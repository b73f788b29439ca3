"""`RunningJob`: the one owner of a submitted job, whether it was started here or attached to."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import cached_property
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from aioyarnmr.concurrency import Shared, Throttle, in_background
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import LogNotFoundError, PathNotFoundError, TaskNotFoundError
from aioyarnmr.hdfs import FileReader, FileSystem
from aioyarnmr.models.counters import Counters
from aioyarnmr.models.diagnosis import Diagnosis
from aioyarnmr.models.files import FileRange, FileStatus
from aioyarnmr.models.ids import JobID, TaskAttemptID, TaskID
from aioyarnmr.models.status import JobDetails, JobStatus
from aioyarnmr.models.tasks import LogFile, TaskAttempt, TaskReport
from aioyarnmr.recent import Recent
from aioyarnmr.runners.tasks import CompletionEvents

J = TypeVar("J", bound="RunningJob")

REMEMBERED_JOBS = 2_000
PROGRESS_INTERVAL = "mapreduce.client.progressmonitor.pollinterval"
SHORTEST_INTERVAL = 0.05
LOG_POLL_SECONDS = 0.5
STATUS_AGE = 2.0  # seconds, Java's MAX_JOBSTATUS_AGE

Listener = Callable[[JobStatus], Awaitable[object]]

logger = logging.getLogger(__name__)


def progress_interval(conf: Configuration, default: float = 1.0) -> float:
    """Seconds between two looks at a job. As in Java, a value below 1 gives the default."""
    milliseconds = conf.get_int(PROGRESS_INTERVAL, 0)
    return max(milliseconds / 1000, SHORTEST_INTERVAL) if milliseconds > 0 else default


class RunningJob(ABC):
    """One job's status, tasks, logs and clean-up. Every handle on the job shares this object.

    No call tells of an ending until the job's output has been dealt with. An unknown task or
    attempt raises `TaskNotFoundError`, a missing log `LogNotFoundError`, and what the runner cannot
    do `UnsupportedError`. For logs, an attempt of `None` is the ApplicationMaster.

    Attributes:
        conf: The configuration that the job runs with, once it is at hand.
    """

    default_interval = 1.0
    """Seconds between two looks at the job while it is watched."""

    def __init__(self, fs: FileSystem, site: Configuration, conf: Configuration | None) -> None:
        self.fs = fs
        self.conf = conf
        self._site = site

    @property
    def id(self) -> JobID:
        """The job's id."""
        return self.status.id

    @property
    def settings(self) -> Configuration:
        """The job's configuration if it is at hand, else the cluster's."""
        return self.conf or self._site

    # Status.

    @property
    @abstractmethod
    def status(self) -> JobStatus:
        """The latest status that is known."""

    @abstractmethod
    async def get_status(self, max_age: float = 0.0) -> JobStatus:
        """The status, fetched anew unless it is final or younger than `max_age` seconds."""

    @abstractmethod
    async def wait(self) -> JobStatus:
        """The final status."""

    async def follow(self, listener: Listener | None = None) -> JobStatus:
        """Like `wait`, but keeps the status fresh. `listener` hears of it, and delays nothing."""
        async with in_background(self._tell(listener)):
            return await self.wait()

    @abstractmethod
    async def take_turn(self) -> None:
        """Wait until the bound on watchers' requests allows another."""

    async def refresh_for_watchers(self) -> None:
        """Fetch the status, within that bound."""
        await self.take_turn()
        await self.get_status()

    @abstractmethod
    async def get_conf(self) -> Configuration:
        """The configuration that the job runs with."""

    @abstractmethod
    async def get_details(self) -> JobDetails:
        """What is too dear to put in every status."""

    @abstractmethod
    async def diagnose(self) -> Diagnosis:
        """Why the job, which has ended, did not succeed."""

    # Steering.

    @abstractmethod
    async def kill(self) -> JobStatus:
        """Kill the job unless it has ended, and return its final status."""

    @abstractmethod
    async def kill_attempt(self, attempt_id: TaskAttemptID) -> None:
        """Kill a running attempt. It does not count as a failure, and the task is tried again."""

    @abstractmethod
    async def reschedule(
        self,
        *,
        priority: int | None = None,
        queue: str | None = None,
        lifetime: float | None = None,
    ) -> None:
        """Change those terms of an unfinished job that are given."""

    # Tasks.

    @abstractmethod
    async def get_counters(self) -> Counters:
        """The job's counters so far."""

    @abstractmethod
    async def get_tasks(self) -> list[TaskReport]:
        """Every task, in any order, without its attempts and counters."""

    @abstractmethod
    async def get_attempts(self, task_id: TaskID) -> list[TaskAttempt]:
        """A task's attempts so far, in any order."""

    @abstractmethod
    async def get_task_counters(self, task_id: TaskID) -> Counters:
        """The counters of a task's best attempt."""

    @abstractmethod
    async def get_inputs(self, maps: list[TaskReport]) -> dict[TaskID, tuple[FileRange, ...]]:
        """What these maps read, as far as that is known. Their attempts are filled in."""

    async def get_attempt(self, attempt_id: TaskAttemptID) -> TaskAttempt:
        """One attempt."""
        for attempt in await self.get_attempts(attempt_id.task_id):
            if attempt.id == attempt_id:
                return attempt
        raise TaskNotFoundError(f"{attempt_id.task_id} has no attempt {attempt_id}.")

    @cached_property
    def events(self) -> CompletionEvents:
        """The ended attempts, which all handles number alike."""
        return CompletionEvents(self)

    # Logs.

    @abstractmethod
    async def list_logs(self, attempt_id: TaskAttemptID | None) -> list[LogFile]:
        """The logs of an attempt, with their present sizes."""

    @abstractmethod
    def open_log(
        self, attempt_id: TaskAttemptID | None, name: str, start: int = 0
    ) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """A log's bytes from `start` to its present end. A negative `start` counts from the end."""

    async def tail_log(self, attempt_id: TaskAttemptID | None, name: str, size: int) -> str:
        """The last `size` bytes of a log, as text."""
        if size <= 0:
            return ""
        async with self.open_log(attempt_id, name, -size) as chunks:
            return b"".join([chunk async for chunk in chunks]).decode(errors="replace")

    async def follow_log(
        self, attempt_id: TaskAttemptID | None, name: str, start: int
    ) -> AsyncGenerator[bytes]:
        """A log's bytes as they are written, until its writer ends. It need not have begun."""
        position, known_size = start, 0
        while True:
            is_last = await self._has_ended(attempt_id)
            try:
                sizes = {log.name: log.size for log in await self.list_logs(attempt_id)}
                if name not in sizes:
                    raise LogNotFoundError(f"{attempt_id or self.id} has no {name!r}: {[*sizes]}.")
                if position < 0 or sizes[name] < known_size:  # a new ApplicationMaster, a new log
                    position = max(sizes[name] + position, 0) if position < 0 else 0
                known_size = sizes[name]
                if position < known_size:
                    async with self.open_log(attempt_id, name, position) as chunks:
                        async for chunk in chunks:
                            position += len(chunk)
                            yield chunk
            except LogNotFoundError:
                if is_last:
                    raise
            if is_last:
                return
            await asyncio.sleep(LOG_POLL_SECONDS)

    # Output.

    @abstractmethod
    async def is_own_output(self, folder: FileStatus, files: list[FileStatus]) -> bool:
        """Whether the output folder, which holds these data files, is still this job's."""

    async def list_output(self, path: str) -> list[FileStatus]:
        """The data files of the job, which has succeeded and wrote to `path`."""
        folder = await self.fs.resolve(path)
        try:
            files = [
                file
                async for file in self.fs.walk(folder)
                if not file.is_dir and not _is_hidden(file.path.removeprefix(folder))
            ]
            # After the listing, so that a folder that is replaced meanwhile is noticed too.
            if await self.is_own_output(await self.fs.stat(folder), files):
                return files
        except FileNotFoundError:
            pass
        raise self._output_gone(folder)

    @asynccontextmanager
    async def open_output(self, file: FileStatus) -> AsyncIterator[FileReader]:
        """Open a file that `list_output` gave, unless another job has replaced it since."""
        async with AsyncExitStack() as stack:
            try:
                reader = await stack.enter_async_context(self.fs.open(file.path))
            except FileNotFoundError:
                raise self._output_gone(file.path) from None
            now = reader.status
            if (now.file_id, now.modification_time) != (file.file_id, file.modification_time):
                raise self._output_gone(file.path)
            yield reader

    def _output_gone(self, path: str) -> PathNotFoundError:
        return PathNotFoundError(
            f"{path} has been replaced or removed since {self.id} wrote it.",
            "Read the results of the job that replaced it, or run this one again.",
        )

    async def _has_ended(self, attempt_id: TaskAttemptID | None) -> bool:
        if (await self.get_status(STATUS_AGE)).is_complete:
            return True
        return attempt_id is not None and (await self.get_attempt(attempt_id)).state.is_final

    @cached_property
    def _next_look(self) -> Shared[None]:
        """All of a job's watchers share one refresh."""
        interval = Throttle(progress_interval(self.settings, self.default_interval))

        async def look() -> None:
            await interval.turn()
            await self.refresh_for_watchers()

        return Shared(look)

    async def _tell(self, listener: Listener | None) -> None:
        next_look = self._next_look
        while not self.status.is_complete:
            try:
                await next_look()
                if listener and not self.status.is_complete:
                    await listener(self.status)
            except Exception as error:  # an outage is for `wait` to report
                logger.debug("Could not follow %s: %r", self.id, error)


class KnownJobs(Generic[J]):
    """A runner's jobs: those that anything refers to, and the most recent of the rest."""

    def __init__(self) -> None:
        self._jobs: WeakValueDictionary[JobID, J] = WeakValueDictionary()
        self._recent: Recent[JobID, J] = Recent(REMEMBERED_JOBS)

    def get(self, job_id: JobID) -> J | None:
        """The job, if it is still known."""
        return self._jobs.get(job_id)

    def add(self, job: J) -> J:
        """The one object for this job: `job`, unless another is known already."""
        return self._recent.put(job.id, self._jobs.setdefault(job.id, job))

    def all(self) -> list[J]:
        """Every job that is known."""
        return list(self._jobs.values())


def _is_hidden(relative_path: str) -> bool:
    return "/_" in relative_path or "/." in relative_path

"""Putting a question about a job to whoever can answer it at this point of the job's life."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sized
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from aioyarnmr.concurrency import Shared
from aioyarnmr.errors import (
    FileSystemError,
    JobNotFoundError,
    PathNotFoundError,
    RequestError,
    UnreachableError,
)
from aioyarnmr.models.applications import Application, ApplicationState
from aioyarnmr.models.ids import JobID
from aioyarnmr.runners.history_file import HistoryFile, find_history_file
from aioyarnmr.runners.recent import Recent
from aioyarnmr.runners.yarn.servers import Servers
from aioyarnmr.yarn.job_api import JobApi
from aioyarnmr.yarn.job_servers import ApplicationMaster, HistoryServer
from aioyarnmr.yarn.patience import pauses, within

T = TypeVar("T")
Question = Callable[[JobApi | HistoryFile], Awaitable[T]]

# The ResourceManager hears that an ApplicationMaster has died only at its node's next heartbeat.
HAND_OVER_SECONDS = 10.0
HISTORY_SERVER_FIRST_TRY_SECONDS = 3.0
KEPT_ENDINGS = 10_000
KEPT_ITEMS = 100_000
KEPT_FILES = 4

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Ending:
    """`has_history` is false for a job that YARN stopped, or whose ApplicationMaster failed."""

    has_history: bool
    succeeded: bool
    user: str
    time: datetime | None


class JobSources:
    """The ApplicationMaster while it runs; then the history server, or else the history file.

    The ApplicationMaster's last answers are kept, for when it is gone and leaves no history.
    """

    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._endings: Recent[JobID, _Ending] = Recent(KEPT_ENDINGS)
        self._last_answers: Recent[tuple[JobID, str], Any] = Recent(KEPT_ITEMS)
        self._files: Recent[JobID, HistoryFile] = Recent(KEPT_FILES)
        self._file_readers: Recent[JobID, Shared[HistoryFile]] = Recent(KEPT_FILES)

    @property
    def _unknown_ending(self) -> _Ending:
        return _Ending(True, True, self._servers.session.user, None)

    def note(self, app: Application) -> None:
        """Take in a report of the ResourceManager's."""
        if app.has_ended:
            outcome = app.state is ApplicationState.FINISHED, app.final_status == "SUCCEEDED"
            ending = _Ending(*outcome, app.user, app.finished_time)
            self._endings.put(JobID(app.id), ending)

    def has_ended(self, job_id: JobID) -> bool:
        """Whether the job is known to have ended."""
        return self._endings.get(job_id) is not None

    def has_history(self, job_id: JobID) -> bool:
        """Whether the job is known to have ended by itself, and so to have left its history."""
        ending = self._endings.get(job_id)
        return bool(ending and ending.has_history)

    def last_answer(self, job_id: JobID, topic: str) -> Any:
        """What the ApplicationMaster last said on `topic`, or `None`."""
        return self._last_answers.get((job_id, topic))

    async def ask_master(
        self, job_id: JobID, topic: str | None, question: Callable[[JobApi], Awaitable[T]]
    ) -> T:
        """Ask the ApplicationMaster once. Its answer is kept under `topic`, if there is one."""
        answer = await question(ApplicationMaster(self._servers.proxy, job_id))
        if topic:
            weight = 1 + len(answer) if isinstance(answer, Sized) else 1
            self._last_answers.put((job_id, topic), answer, weight)
        return answer

    async def ask(self, job_id: JobID, topic: str | None, question: Question[T]) -> T | None:
        """The best answer there is, or `None` from a job that has never had one to give."""
        for pause in pauses(HAND_OVER_SECONDS):
            if self.has_ended(job_id):
                break
            try:
                return await self.ask_master(job_id, topic, question)
            except (RequestError, JobNotFoundError) as error:
                failure = error
            try:
                app = await self._servers.resource_manager.get_application(job_id.application_id)
            except JobNotFoundError:
                return await self.ask_retired(job_id, question)
            self.note(app)
            if app.state is not ApplicationState.RUNNING:
                break
            await asyncio.sleep(max(pause, 0.1))
        else:
            if not topic or self.last_answer(job_id, topic) is None:
                raise UnreachableError(
                    f"{job_id} is running, but its ApplicationMaster does not answer, or not to "
                    f"this user (mapreduce.job.acl-view-job). {failure}"
                ) from failure
            logger.warning("Giving the last known %s of %s: %s", topic, job_id, failure)
        if (ending := self._endings.get(job_id)) and ending.has_history:
            try:
                return await self._ask_archives(job_id, question)
            except JobNotFoundError:
                if ending.succeeded:  # a failing uber job may exit before it writes its history
                    raise
        answer: T | None = self.last_answer(job_id, topic) if topic else None
        return answer

    async def ask_retired(self, job_id: JobID, question: Question[T]) -> T:
        """The answer about a job that the ResourceManager has forgotten."""
        answer = await self._ask_archives(job_id, question)
        if not self.has_ended(job_id):
            self._endings.put(job_id, self._unknown_ending)
        return answer

    async def _ask_archives(self, job_id: JobID, question: Question[T]) -> T:
        history = self._servers.history

        async def first_try() -> T:
            answer = question(HistoryServer(history, job_id, retry=False))
            return await within(HISTORY_SERVER_FIRST_TRY_SECONDS, history.name, answer)

        async def from_file() -> T:
            return await question(await self._history_file(job_id))

        async def last_try() -> T:
            return await question(HistoryServer(history, job_id, retry=True))

        failures: list[Exception] = []
        for source in (first_try, from_file, last_try)[bool(self._files.get(job_id)) :]:
            try:
                return await source()
            except (RequestError, JobNotFoundError, FileSystemError) as error:
                failures.append(error)
        of_file, of_server = (str(failure).rstrip(".") for failure in failures[-2:])
        # A server that cannot be asked may well know the job.
        kind = JobNotFoundError if isinstance(failures[-1], JobNotFoundError) else UnreachableError
        raise kind(
            f"No history of {job_id} could be read. From the history server: {of_server}. "
            f"From HDFS: {of_file}."
        ) from failures[-1]

    async def _history_file(self, job_id: JobID) -> HistoryFile:
        async def read() -> HistoryFile:
            try:
                return await self._read_history_file(job_id)
            except PathNotFoundError:  # a history server has just moved it
                return await self._read_history_file(job_id)

        reader = self._file_readers.get(job_id) or self._file_readers.put(job_id, Shared(read))
        return self._files.get(job_id) or self._files.put(job_id, await reader())

    async def _read_history_file(self, job_id: JobID) -> HistoryFile:
        fs, conf = self._servers.fs, self._servers.conf
        ending = self._endings.get(job_id) or self._unknown_ending
        path = await find_history_file(fs, conf, job_id, ending.user, ending.time)
        return await HistoryFile.read(fs, job_id, path)

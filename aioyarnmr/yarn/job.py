"""`YarnJob`: one job across the ResourceManager, its ApplicationMaster and its history."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence, Sized
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, TypeVar

import anyio

from aioyarnmr.concurrency import (
    NoAnswerError,
    Shared,
    Throttle,
    backoff,
    cleaning_up,
    first_answer,
    gather,
    in_background,
    map_bounded,
    semaphore,
    spawn,
    stop,
    within,
)
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import (
    Advice,
    AioYarnMRError,
    FileSystemError,
    JobNotFoundError,
    LogNotFoundError,
    PathNotFoundError,
    RequestError,
    UnreachableError,
)
from aioyarnmr.models.applications import Application, ApplicationState
from aioyarnmr.models.counters import Counters
from aioyarnmr.models.diagnosis import Cause, Diagnosis
from aioyarnmr.models.files import FileStatus, Split
from aioyarnmr.models.ids import JobID, TaskAttemptID, TaskID
from aioyarnmr.models.status import (
    LAUNCHER_TAG,
    JobDetails,
    JobFilter,
    JobStatus,
    RunState,
    child_tag,
    to_priority,
)
from aioyarnmr.models.tasks import LogFile, TaskAttempt, TaskReport, TaskState
from aioyarnmr.recent import Recent
from aioyarnmr.runners.output import find
from aioyarnmr.runners.running_job import Listener, RunningJob
from aioyarnmr.runners.staging import JobRecord, records_folder, staging_root
from aioyarnmr.yarn import evidence, task_inputs
from aioyarnmr.yarn.clean_up import QUIET_WITHIN, TAKEN, clean_up
from aioyarnmr.yarn.history_file import HistoryFile, find_history_file
from aioyarnmr.yarn.job_api import ApplicationMaster, HistoryServer, JobApi
from aioyarnmr.yarn.log_page import LogPage
from aioyarnmr.yarn.logs import ContainerLogs, Placement
from aioyarnmr.yarn.poller import Poller, WaitingJobs
from aioyarnmr.yarn.servers import Servers

T = TypeVar("T")
Work = TypeVar("Work", TaskReport, TaskAttempt)
Question = Callable[[JobApi | HistoryFile], Awaitable[T]]

PROGRESS_SECONDS = 1.0
# A request to a hung ApplicationMaster holds one of the proxy's threads long after we give up.
HUNG_MASTER_PAUSE = 3.0
# The ResourceManager hears that an ApplicationMaster has died only at its node's next heartbeat.
HAND_OVER_SECONDS = 10.0
HISTORY_SERVER_FIRST_TRY_SECONDS = 3.0
LAST_LOOK_SECONDS = 2.0
LAST_LOOK_TASKS = 20
KEPT_ANSWERS = 100_000
KEPT_HISTORY_FILES = 4
CLEAN_UP_PATIENCE = 5.0
CLEAN_UP_SECONDS = 900.0
ROOM_CHECK_SECONDS = 5.0
CHECKS_WITH_NO_ROOM = 4  # a finished ApplicationMaster keeps its place for some seconds
CLOCK_SKEW_SECONDS = 60.0

_NO_ROOM = re.compile(r"AM resource (limit exceeded|allowed)")
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)

logger = logging.getLogger(__name__)


@dataclass
class JobContext:
    """What all of a runner's jobs share, so that their cost does not grow with their number."""

    servers: Servers
    poller: Poller
    waiting: WaitingJobs
    watch_throttle: Throttle
    list_jobs: Callable[[JobFilter], Awaitable[list[RunningJob]]]
    last_answers: Recent[tuple[JobID, str], Any] = field(
        default_factory=lambda: Recent(KEPT_ANSWERS)
    )
    history_files: Recent[JobID, HistoryFile] = field(
        default_factory=lambda: Recent(KEPT_HISTORY_FILES)
    )
    clean_ups: set[asyncio.Task[None]] = field(default_factory=set)


class YarnJob(RunningJob):
    """A job on YARN. The ResourceManager gives its state.

    Details come from the ApplicationMaster while it runs, then from the history server, or else
    from the history file. The ApplicationMaster's last answers are kept, since a job that YARN
    kills leaves no history.

    Attributes:
        record: What the job has on HDFS, once that is known.
        seen_at: When the job was last known to be live, by `time.monotonic()`.
        waiters: How many calls are waiting for its end.
    """

    def __init__(self, context: JobContext, status: JobStatus) -> None:
        super().__init__(context.servers.fs, context.servers.conf, None)
        self.record: JobRecord | None = None
        self.seen_at = time.monotonic()
        self.waiters = 0
        self._context = context
        self._servers = context.servers
        self._yarn = context.servers.resource_manager
        self._status = status
        self._app: Application | None = None
        self._refresh = Shared(self.fetch_status)
        self._read_history_file = Shared(self._find_and_read_history_file)
        self._spare_master_until = 0.0
        self._no_room: Diagnosis | None = None
        self._is_outline = False
        self._is_cleaned_up = False
        self._cleaning_up = semaphore()
        self._retrying: asyncio.Task[None] | None = None

    # Status.

    @property
    def status(self) -> JobStatus:
        return self._status

    def note(self, app: Application) -> None:
        """Take in a report of the ResourceManager's. A slow reply cannot undo an ending."""
        if self._status.is_complete:
            return
        old, new = self._status, status_of(app)
        # YARN puts a job back among the waiting while it restarts the ApplicationMaster.
        has_run = old.state is RunState.RUNNING and not new.is_complete
        self._app, self.seen_at = app, time.monotonic()
        self._status = replace(new, state=RunState.RUNNING) if has_run else new
        self._advance(old)

    async def note_retired(self, status: JobStatus, *, is_outline: bool = False) -> None:
        """Take in what the history tells of a job that the ResourceManager has forgotten.

        The history server's list gives only an outline, which the next query fills in.
        """
        page = await self._history_page()
        if not self._status.is_complete or self._is_outline:
            failure = "" if status.is_successful else status.failure_info
            self._app, self._is_outline = None, is_outline
            self._status = replace(status, is_retired=True, tracking_url=page, failure_info=failure)

    async def fetch_status(self) -> None:
        """Ask the servers. Raises `JobNotFoundError` if none knows the job."""
        try:
            app = await self._yarn.get_application(self.id.application_id)
        except JobNotFoundError:
            await self._fetch_retired_status()
            return
        if app.application_type != "MAPREDUCE":
            raise JobNotFoundError(
                f"{app.id} is a {app.application_type} application, not a MapReduce job.",
                Advice("Ask {cluster.resource_manager} about it."),
            )
        self.note(app)
        if app.state is ApplicationState.RUNNING and time.monotonic() >= self._spare_master_until:
            with anyio.move_on_after(PROGRESS_SECONDS) as limit:
                await self._fetch_progress()
            if limit.cancelled_caught:
                self._spare_master_until = time.monotonic() + HUNG_MASTER_PAUSE

    async def get_status(self, max_age: float = 0.0) -> JobStatus:
        self._servers.session.connections.check_loop()
        if self._is_outline:
            await self._fetch_retired_status()
        elif not self._status.is_complete and time.monotonic() - self.seen_at >= max_age:
            await self._refresh()
        return await self._cleaned_up()

    async def wait(self) -> JobStatus:
        self._servers.session.connections.check_loop()
        if not self._status.is_complete:
            self.waiters += 1
            try:
                if LAUNCHER_TAG in self._status.tags:
                    async with in_background(self._kill_if_deadlocked()):
                        await self._wait_for_end()
                else:
                    await self._wait_for_end()
            finally:
                self.waiters -= 1
        return await self._cleaned_up()

    async def follow(self, listener: Listener | None = None) -> JobStatus:
        self._context.waiting.watched.append(self)
        try:
            return await super().follow(listener)
        finally:
            self._context.waiting.watched.remove(self)

    async def take_turn(self) -> None:
        await self._context.watch_throttle.turn()

    async def refresh_for_watchers(self) -> None:
        if self._status.state is RunState.PREP:
            app = (await self._context.waiting.get_reports()).get(self.id.application_id)
            if app and self._status.state is RunState.PREP:
                self.note(app)
                return
        await super().refresh_for_watchers()

    async def get_conf(self) -> Configuration:
        if self.conf is None:
            self.conf = await self._fetch_conf()
            if not self.record:  # it may hold a record that was looked for in vain
                self._is_cleaned_up = False
        return self.conf

    async def get_details(self) -> JobDetails:
        info = await self._ask("job", lambda source: source.get_job())
        if info is None:
            return JobDetails()
        return JobDetails(
            is_uber=info.status.is_uber,
            map_progress=info.status.map_progress,
            reduce_progress=info.status.reduce_progress,
            history_url=await self._history_page() if self._has_history else "",
            ended_attempts=info.ended_attempts,
            failed_attempts=info.failed_attempts,
        )

    async def diagnose(self) -> Diagnosis:
        if self._status.failure_info.startswith(TAKEN):
            advice = "Run the job again, and leave its output alone until it has ended."
            summary = self._status.failure_info
            return Diagnosis(cause=Cause.OUTPUT_TAKEN, summary=summary, advice=advice)
        return self._no_room or await evidence.diagnose(self)

    # Steering.

    async def kill(self) -> JobStatus:
        self._servers.session.connections.check_loop()
        if not self._status.is_complete:
            await self._take_last_look()
            try:
                self.note(await self._yarn.kill_application(self.id.application_id))
            except JobNotFoundError:
                await self._fetch_retired_status()
        return await self._cleaned_up()

    async def kill_attempt(self, attempt_id: TaskAttemptID) -> None:
        await ApplicationMaster(self._servers.proxy, self.id).kill_attempt(attempt_id)

    async def reschedule(
        self,
        *,
        priority: int | None = None,
        queue: str | None = None,
        lifetime: float | None = None,
    ) -> None:
        if priority is not None:
            await self._yarn.set_priority(self.id.application_id, priority)
        if queue is not None:
            await self._yarn.move_to_queue(self.id.application_id, queue)
        if lifetime is not None:
            await self._yarn.set_lifetime(self.id.application_id, lifetime)

    # Tasks, logs and output.

    async def get_counters(self) -> Counters:
        return await self._ask("counters", lambda source: source.get_counters()) or Counters()

    async def get_tasks(self) -> list[TaskReport]:
        return await self._ended_with_job(await self._ask("tasks", lambda job: job.get_tasks()))

    async def get_attempts(self, task_id: TaskID) -> list[TaskAttempt]:
        attempts = await self._ask(f"attempts of {task_id}", lambda job: job.get_attempts(task_id))
        return await self._ended_with_job(attempts)

    async def get_task_counters(self, task_id: TaskID) -> Counters:
        topic = f"counters of {task_id}"
        return await self._ask(topic, lambda job: job.get_task_counters(task_id)) or Counters()

    def remember(self, splits: Sequence[Split]) -> None:
        """Keep the splits that the job was started with, which spares reading its maps' logs."""
        weight = 1 + sum(len(split.ranges) for split in splits)
        if splits and weight < KEPT_ANSWERS // 2:
            self._context.last_answers.put((self.id, "splits"), splits, weight)

    async def get_inputs(self, maps: list[TaskReport]) -> task_inputs.Inputs:
        if not (splits := self._last_answer("splits")):
            return await task_inputs.read_inputs(self, maps)
        numbers = {task.id: int(task.id.rpartition("_")[2]) for task in maps}
        return {name: task_inputs.files_in(splits[n].ranges) for name, n in numbers.items()}

    async def list_logs(self, attempt_id: TaskAttemptID | None) -> list[LogFile]:
        return await (await self._logs(attempt_id)).list_files()

    @asynccontextmanager
    async def open_log(
        self, attempt_id: TaskAttemptID | None, name: str, start: int = 0
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        async with (await self._logs(attempt_id)).open(name, start) as chunks:
            yield chunks

    async def is_own_output(self, folder: FileStatus, files: list[FileStatus]) -> bool:
        if self.record and self.record.claim:
            return folder.file_id == self.record.claim.inode
        # Another client's job has no claim, so only the files' age can tell.
        newest = max((file.modification_time / 1000 for file in files), default=0)
        ended = self._status.finish_time
        is_later = ended and newest > ended.timestamp() + CLOCK_SKEW_SECONDS
        return not (is_later or await self.fs.exists(f"{folder.path}/_temporary"))

    # Clean-up.

    def adopt(self, record: JobRecord) -> None:
        """Take on the clean-up that `record` describes."""
        if record != self.record and (record.claim or not self.record):
            self.record, self._is_cleaned_up = record, False

    @property
    def is_cleaned_up(self) -> bool:
        """Whether the job has ended, and nothing more is owed."""
        return self._is_cleaned_up

    async def _cleaned_up(self) -> JobStatus:
        """The status. If it is final, clean-up is done, or has failed and is being retried."""
        is_retrying = self._retrying and not self._retrying.done()
        # With no record, the retries are only looking for one, which must not slow every query.
        is_due = self._status.is_complete and (self.record or not is_retrying)
        if is_due and (error := await self._try_to_clean_up()) and not is_retrying:
            level = logging.WARNING if self.record else logging.DEBUG
            logger.log(level, "Could not clean up after %s yet: %s", self.id, error)
            if not isinstance(error, PermissionError):
                self._retrying = retrying = spawn(self._retry_clean_up(), detached=True)
                self._context.clean_ups.add(retrying)
                retrying.add_done_callback(self._context.clean_ups.discard)
                await asyncio.wait([retrying], timeout=CLEAN_UP_PATIENCE if self.record else 0)
        elif self._is_cleaned_up and self._retrying:
            await stop(self._retrying)
        return self._status

    async def _retry_clean_up(self) -> None:
        for pause in backoff(CLEAN_UP_SECONDS, longest=10):
            await asyncio.sleep(max(pause, 0.5))
            if not await self._try_to_clean_up():
                return

    async def _try_to_clean_up(self) -> AioYarnMRError | None:
        """What went wrong, if anything did. A cancelled caller does not interrupt the work."""
        connections = self._servers.session.connections
        async with self._cleaning_up:
            if self._is_cleaned_up or (connections.is_closed and not cleaning_up.get()):
                return None
            try:
                await connections.rollbacks.finish(self._clean_up())
            except AioYarnMRError as error:
                return error
        return None

    async def _clean_up(self) -> None:
        is_own = self._status.user == await self._servers.get_user()
        if not self.record:
            self.record = await (self._find_own_record() if is_own else self._find_others_claim())
        is_launcher = self._status.state is RunState.KILLED and LAUNCHER_TAG in self._status.tags
        if self.record or is_launcher:
            await self._wait_until_quiet()
        if self.record:
            try:
                self._status = await clean_up(self.fs, self.record, self._status)
            except PermissionError:
                if is_own or not self._status.user:
                    raise
        if is_launcher:  # its driver is gone now, and cannot start another job
            children = await self._context.list_jobs(JobFilter(tags=(child_tag(self.id),)))
            await gather(*(child.kill() for child in children if not child.status.is_complete))
        self._is_cleaned_up = True

    async def _find_own_record(self) -> JobRecord | None:
        site, user = self._servers.conf, self._status.user
        if self.conf and (record := JobRecord.from_conf(self.conf, self.id)):
            return record
        with suppress(FileNotFoundError, ValueError):
            stored = await self.fs.read_bytes(f"{records_folder(site, user)}/{self.id}")
            return JobRecord.from_json(stored)
        # A kill through YARN gives the ApplicationMaster no time to remove the staging folder.
        bare = JobRecord(self.id, f"{staging_root(site, user)}/{self.id}")
        if self._status.state is not RunState.KILLED or not await self.fs.exists(bare.folder):
            return None
        with suppress(FileNotFoundError, ValueError):
            self.conf = await self._read_job_xml(bare.job_xml)
        return (self.conf and JobRecord.from_conf(self.conf, self.id)) or bare

    async def _find_others_claim(self) -> JobRecord | None:
        """Another user wrote this record, so it is believed only about folders of their own."""
        record = self.conf and JobRecord.from_conf(self.conf, self.id)
        if not (record and record.claim):
            return None
        with suppress(PermissionError):
            folder = await find(self.fs, record.claim.path)
            if folder is None or folder.owner == self._status.user:
                return JobRecord(self.id, "", record.claim, commits_at_end=record.commits_at_end)
        return None

    async def _wait_until_quiet(self) -> None:
        """Wait until no process of the job can still write a file."""
        app = self._app
        if not app or app.state is ApplicationState.FINISHED or not app.am_container_logs:
            return  # the ApplicationMaster stopped its tasks itself, or there never were any
        if app.finished_time and time.time() - app.finished_time.timestamp() > CLOCK_SKEW_SECONDS:
            return
        # Each node hears of the end at its next heartbeat, and only then stops its containers.
        conf = self._servers.conf
        heartbeat = conf.get_int("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 1000)
        grace = conf.get_int("yarn.nodemanager.sleep-delay-before-sigkill.ms", 250)
        await gather(asyncio.sleep((heartbeat + 2 * grace) / 1000), self._wait_for_node(app))

    async def _wait_for_node(self, app: Application) -> None:
        """A busy node is late. One that cannot be asked gets only the usual time."""
        node, path = self._servers.node(app.am_host_http_address), f"/ws/v1/node/apps/{app.id}"
        with anyio.move_on_after(QUIET_WITHIN), suppress(RequestError):
            while await node.urls():
                if not (await node.get_json(path, retry=False))["app"].get("containerids"):
                    return
                await asyncio.sleep(0.1)

    # Learning of the state.

    async def _wait_for_end(self) -> None:
        started_at = self._status.start_time or _LONG_AGO
        app = await self._context.poller.wait(self.id.application_id, self._status.user, started_at)
        if app:
            self.note(app)
        else:
            await self._fetch_retired_status()

    async def _fetch_retired_status(self) -> None:
        try:
            status = (await self._ask_history(lambda source: source.get_job())).status
        except JobNotFoundError as error:
            problem = f"No server knows {self.id}. {error.problem}"
            raise JobNotFoundError(problem, error.advice) from error
        await self.note_retired(status)

    async def _fetch_progress(self) -> bool:
        """Whether the ApplicationMaster answered."""
        try:
            info = await self._ask_master("job", JobApi.get_job)
        except AioYarnMRError:
            return False
        if not self._status.is_complete:
            self._advance(info.status)
            # A job that is restarted may leave uber mode.
            self._status = replace(self._status, is_uber=info.status.is_uber)
        return True

    def _advance(self, other: JobStatus) -> None:
        """Progress never goes back, though a new ApplicationMaster starts from nothing."""
        own = self._status
        self._status = replace(
            own,
            map_progress=max(own.map_progress, other.map_progress),
            reduce_progress=max(own.reduce_progress, other.reduce_progress),
            is_uber=own.is_uber or other.is_uber,
        )

    async def _take_last_look(self) -> None:
        """Learn what can be of a job that is about to be killed, and so will leave no history."""

        async def look_at_tasks() -> None:
            tasks = await self._ask_master("tasks", JobApi.get_tasks)
            started = [task for task in tasks if task.state is not TaskState.PENDING]
            started.sort(key=lambda task: task.state is TaskState.SUCCEEDED)
            await map_bounded(self.get_attempts, [task.id for task in started[:LAST_LOOK_TASKS]])

        with anyio.move_on_after(LAST_LOOK_SECONDS), suppress(AioYarnMRError):
            if await self._fetch_progress():
                await gather(self._ask_master("counters", JobApi.get_counters), look_at_tasks())

    async def _kill_if_deadlocked(self) -> None:
        """Kill a launcher that leaves no room in its queue for its own child."""
        checks, child = 0, None
        while child is None or checks < CHECKS_WITH_NO_ROOM:
            await asyncio.sleep(ROOM_CHECK_SECONDS)
            await self.take_turn()
            child = None
            with suppress(RequestError):
                child = await self._blocked_child()
            checks = checks + 1 if child else 0
        self._no_room = Diagnosis(
            cause=Cause.REJECTED,
            summary=f"The queue {child.queue} has no room for {child.id} beside its launcher, "
            "so both were killed.",
            details=child.scheduling_info,
            advice=Advice(
                "Raise the queue's maximum-am-resource-percent, lower {driver_memory_mb=}, or send "
                "the driver's jobs to another queue with -Dmapreduce.job.queuename in {args=}."
            ),
        )
        await self.kill()

    async def _blocked_child(self) -> JobStatus | None:
        """A child that waits for room which only launchers hold, and so will wait for ever."""
        for job in await self._context.list_jobs(JobFilter(tags=(child_tag(self.id),))):
            child = job.status
            if child.state is RunState.PREP and _NO_ROOM.search(child.scheduling_info):
                running = await self._yarn.get_applications(queue=child.queue, states=["RUNNING"])
                is_ours = any(app.id == self.id.application_id for app in running)
                if is_ours and all(LAUNCHER_TAG in app.application_tags for app in running):
                    return child
        return None

    # Asking whoever knows the details.

    @property
    def _has_history(self) -> bool:
        """A job that YARN stopped, or whose ApplicationMaster failed, leaves none."""
        app = self._app
        return self._status.is_complete and (not app or app.state is ApplicationState.FINISHED)

    async def _ask(self, topic: str | None, question: Question[T]) -> T | None:
        """The best answer there is, or `None` from a job that has never had one to give."""
        if not self._status.is_complete:
            for pause in backoff(HAND_OVER_SECONDS):
                try:
                    return await self._ask_master(topic, question)
                except (RequestError, JobNotFoundError) as error:
                    failure = error
                try:
                    self.note(app := await self._yarn.get_application(self.id.application_id))
                except JobNotFoundError:
                    return await self._ask_history(question)
                if app.state is not ApplicationState.RUNNING:
                    break
                await asyncio.sleep(max(pause, 0.1))
            else:
                if self._last_answer(topic) is None:
                    raise UnreachableError(
                        f"{self.id} is running, but its ApplicationMaster does not answer, or not "
                        f"to this user (mapreduce.job.acl-view-job). {failure}"
                    ) from failure
                logger.warning("Giving the last known %s of %s: %s", topic, self.id, failure)
        if self._has_history:
            try:
                return await self._ask_history(question)
            except JobNotFoundError:
                # A failing uber job may exit before it writes its history.
                if self._status.is_successful or self._status.is_retired:
                    raise
        answer: T | None = self._last_answer(topic)
        return answer

    def _last_answer(self, topic: str | None) -> Any:
        return self._context.last_answers.get((self.id, topic)) if topic else None

    async def _ask_master(self, topic: str | None, question: Callable[[JobApi], Awaitable[T]]) -> T:
        """Ask the ApplicationMaster once. Its answer is kept under `topic`, if there is one."""
        answer = await question(ApplicationMaster(self._servers.proxy, self.id))
        if topic:
            weight = 1 + len(answer) if isinstance(answer, Sized) else 1
            self._context.last_answers.put((self.id, topic), answer, weight)
        return answer

    async def _ask_history(self, question: Question[T]) -> T:
        server, files = self._servers.history, self._context.history_files

        async def quickly() -> T:
            answer = question(HistoryServer(server, self.id, retry=False))
            return await within(HISTORY_SERVER_FIRST_TRY_SECONDS, server.name, answer)

        async def from_file() -> T:
            file = files.get(self.id) or files.put(self.id, await self._read_history_file())
            return await question(file)

        async def patiently() -> T:
            return await question(HistoryServer(server, self.id, retry=True))

        try:
            return await first_answer(
                lambda ask: ask(),
                (from_file, patiently) if files.get(self.id) else (quickly, from_file, patiently),
                lambda error: isinstance(error, RequestError | JobNotFoundError | FileSystemError),
            )
        except NoAnswerError as unanswered:
            of_file, of_server = unanswered.failures[-2:]
        assert isinstance(of_server, AioYarnMRError)
        # A server that cannot be asked may well know the job.
        kind = JobNotFoundError if isinstance(of_server, JobNotFoundError) else UnreachableError
        raise kind(
            f"No history of {self.id} could be read. From the history server: "
            f"{of_server.problem.rstrip('.')}. From HDFS: {str(of_file).rstrip('.')}.",
            of_server.advice,
        ) from of_server

    async def _find_and_read_history_file(self) -> HistoryFile:
        async def read() -> HistoryFile:
            user, ended = self._status.user or self._servers.session.user, self._status.finish_time
            path = await find_history_file(self.fs, self._servers.conf, self.id, user, ended)
            return await HistoryFile.read(self.fs, path)

        try:
            return await read()
        except PathNotFoundError:  # a history server has just moved it
            return await read()

    async def _fetch_conf(self) -> Configuration:
        if not self._has_history:
            with suppress(FileSystemError):
                root = staging_root(self._servers.conf, await self._servers.get_user())
                return await self._read_job_xml(f"{root}/{self.id}/job.xml")
        if conf := await self._ask(None, lambda source: source.get_conf()):
            return conf
        raise JobNotFoundError(
            f"The configuration of {self.id} is not in this user's staging folder, and the job has "
            "neither an ApplicationMaster nor a history."
        )

    async def _read_job_xml(self, path: str) -> Configuration:
        xml = await self.fs.read_bytes(path)
        return await anyio.to_thread.run_sync(Configuration.from_xml, xml)

    async def _ended_with_job(self, known: list[Work] | None) -> list[Work]:
        """What was last seen running has stopped, if its job has."""

        async def stopped(work: Work) -> Work:
            return work if work.state.is_final else replace(work, state=TaskState.KILLED)

        return (
            await map_bounded(stopped, known or [], 1) if self._status.is_complete else known or []
        )

    async def _history_page(self) -> str:
        urls = await self._servers.history.urls()
        return f"{urls[0]}/jobhistory/job/{self.id}" if urls else ""

    async def _logs(self, attempt_id: TaskAttemptID | None) -> ContainerLogs:
        if attempt_id:
            attempt = await self.get_attempt(attempt_id)
            places = [Placement(attempt.container_id, attempt.node)]
        else:
            places = await self._masters()
        for container_id, node in reversed(places):
            if container_id:
                history = self._servers.history
                page = LogPage(history, self._yarn, container_id, node, self._status.user)
                servers = self._servers.node(node), history
                return ContainerLogs(container_id, *servers, self._are_logs_moving, page)
        raise LogNotFoundError(f"{attempt_id or self.id} has not started, so it has no logs.")

    async def _masters(self) -> list[Placement]:
        try:
            attempts = await self._yarn.get_application_attempts(self.id.application_id)
        except JobNotFoundError:
            return await self._ask_history(lambda source: source.get_masters())
        return [Placement(each.container_id, each.node_http_address) for each in attempts]

    async def _are_logs_moving(self) -> bool:
        try:
            app = await self._yarn.get_application(self.id.application_id)
        except JobNotFoundError:
            return False
        return app.has_ended and app.log_aggregation_status in ("NOT_START", "RUNNING")


def status_of(app: Application) -> JobStatus:
    """What the ResourceManager alone says of a job."""
    if app.has_ended:
        known = app.final_status in (RunState.SUCCEEDED, RunState.KILLED)
        state = RunState(app.final_status) if known else RunState.FAILED
    else:
        state = RunState.RUNNING if app.state is ApplicationState.RUNNING else RunState.PREP
    done = float(state is RunState.SUCCEEDED)
    return JobStatus(
        id=JobID(app.id),
        state=state,
        name=app.name,
        user=app.user,
        queue=app.queue,
        priority=to_priority(app.priority),
        map_progress=done,
        reduce_progress=done,
        start_time=app.started_time,
        finish_time=app.finished_time,
        tracking_url=app.tracking_url,
        scheduling_info=app.diagnostics.strip() if state is RunState.PREP else "",
        failure_info=app.diagnostics.strip() if app.has_ended and not done else "",
        tags=app.application_tags,
        used_containers=None if app.has_ended else max(app.running_containers, 0),
        used_memory_mb=None if app.has_ended else max(app.allocated_mb, 0),
        reserved_memory_mb=None if app.has_ended else max(app.reserved_mb, 0),
    )

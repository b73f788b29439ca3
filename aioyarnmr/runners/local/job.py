"""One local job from launch to end: what an ApplicationMaster does on YARN."""

import asyncio
import logging
import os
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from aioyarnmr.concurrency import map_bounded, outlast, spawn
from aioyarnmr.conf import Configuration
from aioyarnmr.models.counters import Counters
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.status import JobStatus, RunState, to_priority
from aioyarnmr.models.tasks import TaskState
from aioyarnmr.runners.local.environment import Environment
from aioyarnmr.runners.local.pool import CORES, WorkerPool, shared_cores
from aioyarnmr.runners.local.settings import job_spec, max_attempts
from aioyarnmr.runners.local.splits import SCHEME, read_splits
from aioyarnmr.runners.local.task import Task, as_counters
from aioyarnmr.runners.local.worker.reporter import TaskError, check_counter_limit
from aioyarnmr.runners.local.worker.spec import Assignment
from aioyarnmr.runners.local.workspace import Workspace

_JOB_COUNTERS = "org.apache.hadoop.mapreduce.JobCounter"
_UNFINISHED = (TaskState.PENDING, TaskState.RUNNING)

logger = logging.getLogger(__name__)


class LocalJob:
    """Runs maps, then reduces, then publishes the output. Making one does I/O: use a thread."""

    def __init__(
        self, job_id: JobID, conf: Configuration, workspace: Workspace, pool: WorkerPool
    ) -> None:
        self.conf = conf
        self.workspace = workspace
        self._pool = pool
        self._spec = job_spec(conf)
        splits = read_splits(workspace.staged.folder)
        self.tasks = {
            "map": [Task(job_id, "map", number, split) for number, split in enumerate(splits)],
            "reduce": [Task(job_id, "reduce", number, []) for number in range(self._spec.reduces)],
        }
        self.ended_attempts = 0
        self._environments = {phase: Environment(conf, phase) for phase in self.tasks}
        self._running: set[Task] = set()
        self._succeeded: Counter[str] = Counter()
        self._totals: Counter[tuple[str, str]] = Counter()
        self._why_killed = "The job was stopped with the event loop that ran it."
        self._status = JobStatus(
            id=job_id,
            state=RunState.PREP,
            name=conf.get("mapreduce.job.name", ""),
            user=conf["mapreduce.job.user.name"],
            queue=conf.get("mapreduce.job.queuename", "default"),
            priority=to_priority(conf.get("mapreduce.job.priority", "0")),
            start_time=datetime.now(UTC),
            tags=tuple(tag.lower() for tag in conf.get_trimmed_strings("mapreduce.job.tags")),
        )
        workspace.create()

    def start(self) -> None:
        self._work = spawn(self._run_tasks(), detached=True)
        self._life = spawn(self._live(), detached=True)

    @property
    def status(self) -> JobStatus:
        if self._status.is_successful:
            return self._status
        maps, reduces = map(self._progress, self.tasks)
        return replace(self._status, map_progress=maps, reduce_progress=reduces)

    @property
    def counters(self) -> Counters:
        counts = self._totals.copy()
        for task in self._running:
            counts.update(task.counts)
        return as_counters(counts)

    async def wait(self) -> JobStatus:
        """The final status. By then every process has ended."""
        if not self._life.done():
            await asyncio.wait([self._life])
        return self.status

    def kill(self, reason: str) -> None:
        """Once the tasks are done it is too late, and the job succeeds."""
        if not self._work.cancelling():
            self._why_killed = reason
            self._work.cancel()

    async def _live(self) -> None:
        try:
            lifetime = self.conf.get_float("aioyarnmr.lifetime.seconds", None)
            await asyncio.wait([self._work], timeout=lifetime)
            self.kill("Application is killed by ResourceManager as it has exceeded its lifetime.")
        finally:
            await outlast([spawn(self._end())])

    async def _end(self) -> None:
        await asyncio.wait([self._work])
        state, info = await self._outcome()
        for tasks in self.tasks.values():
            for task in tasks:
                if task.state in _UNFINISHED:
                    task.state = TaskState.KILLED
        try:
            await self.workspace.clear(succeeded=state is RunState.SUCCEEDED)
        except OSError as error:
            logger.warning("Could not clear up after %s: %s", self._status.id, error)
        done = float(state is RunState.SUCCEEDED)
        self._status = replace(
            self._status,
            state=state,
            failure_info=info,
            finish_time=datetime.now(UTC),
            map_progress=done,
            reduce_progress=done,
        )

    async def _outcome(self) -> tuple[RunState, str]:
        if self._work.cancelled():
            return RunState.KILLED, self._why_killed
        if error := self._work.exception():
            return RunState.FAILED, str(error) if isinstance(error, TaskError) else repr(error)
        try:
            await self.workspace.publish()
        except FileExistsError:
            claim = self.workspace.staged.claim
            return RunState.FAILED, (
                f"Job commit failed: something else created the output {claim and claim.path} "
                "while the job ran, and it was left as it is. Choose another output."
            )
        except OSError as error:
            return RunState.FAILED, f"Job commit failed: {error}"
        return RunState.SUCCEEDED, ""

    async def _run_tasks(self) -> None:
        async with self._pool.in_use():
            if self.workspace.archives:
                await self._unpack()
            for phase, tasks in self.tasks.items():
                limit = self.conf.get_int(f"mapreduce.job.running.{phase}.limit", 0)
                await map_bounded(self._run_task, tasks, min(limit, CORES) if limit > 0 else CORES)

    async def _unpack(self) -> None:
        unpack = Assignment("unpack", self.workspace.archives, os.devnull)
        async with shared_cores():
            failure = await self._pool.run(
                self._spec, unpack, self.workspace.legacy, lambda _: None
            )
        if failure:
            raise TaskError(failure.removeprefix("Error: "))

    async def _run_task(self, task: Task) -> None:
        failures = 0
        while (state := await self._attempt(task)) is not TaskState.SUCCEEDED:
            failures += state is TaskState.FAILED
            if failures == max_attempts(self.conf, task.phase):
                task.state, is_map = TaskState.FAILED, task.phase == "map"
                raise TaskError(
                    f"Task failed {task.id}\nJob failed as tasks failed. "
                    f"failedMaps:{is_map:d} failedReduces:{not is_map:d}"
                )
        task.state = TaskState.SUCCEEDED
        self._succeeded[task.phase] += 1
        self._totals.update(task.counts)
        own = sum(not group.startswith("org.apache.hadoop.") for group, _ in self._totals)
        check_counter_limit(own, self._spec.max_counters)

    async def _attempt(self, task: Task) -> TaskState:
        async with shared_cores():
            self._status = replace(self._status, state=RunState.RUNNING)
            assignment = self._assign(task, str(task.begin_attempt().id))
            self._totals[_JOB_COUNTERS, f"TOTAL_LAUNCHED_{task.phase.upper()}S"] += 1
            self._running.add(task)
            worker = spawn(
                self._pool.run(self._spec, assignment, self.workspace.legacy, task.take_report)
            )
            task.worker = worker
            try:
                await asyncio.wait([worker])
            finally:
                worker.cancel()
                try:
                    await outlast([worker])
                finally:
                    self._record(task, worker)
        return task.attempts[-1].state

    def _record(self, task: Task, worker: asyncio.Task[str]) -> None:
        if worker.cancelled():
            state, diagnostics = TaskState.KILLED, "The attempt was killed."
        elif error := worker.exception():
            state, diagnostics = TaskState.FAILED, f"Cannot start the task: {error}"
        else:
            diagnostics = worker.result()
            state = TaskState.FAILED if diagnostics else TaskState.SUCCEEDED
        task.end_attempt(state, diagnostics)
        self._running.discard(task)
        self.ended_attempts += 1
        if state is not TaskState.SUCCEEDED:
            self._totals[_JOB_COUNTERS, f"NUM_{state}_{task.phase.upper()}S"] += 1

    def _assign(self, task: Task, attempt_id: str) -> Assignment:
        space = self.workspace
        folder, output = f"{space.scratch}/{attempt_id}", f"{space.output}/_temporary/{attempt_id}"
        settings = {
            "mapreduce.job.id": str(task.job_id),
            "mapreduce.job.reduces": str(self._spec.reduces),
            "mapreduce.task.id": str(task.id),
            "mapreduce.task.attempt.id": attempt_id,
            "mapreduce.task.ismap": str(task.phase == "map").lower(),
            "mapreduce.task.partition": str(task.number),
            "mapreduce.task.output.dir": output,
        }
        for path, start, length in task.split[:1]:
            settings["mapreduce.map.input.file"] = SCHEME + path
            settings["mapreduce.map.input.start"] = str(start)
            settings["mapreduce.map.input.length"] = str(length)
        return Assignment(
            kind=task.phase,
            attempt_id=attempt_id,
            partition=task.number,
            split=task.split,
            environment=self._environments[task.phase].of_attempt(settings, f"{folder}/work"),
            links=space.links,
            folder=folder,
            shuffle=space.shuffle,
            pending_output=output,
            log=space.log_of(attempt_id),
        )

    def _progress(self, phase: str) -> float:
        running = sum(task.progress for task in self._running if task.phase == phase)
        return (self._succeeded[phase] + running) / max(len(self.tasks[phase]), 1)

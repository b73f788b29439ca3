"""`JarJob`: an unmodified `hadoop jar` driver, run on the cluster."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, replace

from aioyarnmr.client.job import Job
from aioyarnmr.concurrency import map_bounded, outlast, spawn
from aioyarnmr.errors import AioYarnMRError, LogNotFoundError, RequestError
from aioyarnmr.models.diagnosis import Cause, Diagnosis
from aioyarnmr.models.jar_definition import LAUNCHER_TAG, JarDefinition, child_tag
from aioyarnmr.models.status import JobStatus, RunState

ROOM_CHECK_SECONDS = 5.0
# A finished ApplicationMaster keeps its place for some seconds.
CHECKS_WITH_NO_ROOM = 4

_STDOUT, _STDERR = "driver.out", "driver.err"
_NO_ROOM = re.compile(r"AM resource (limit exceeded|allowed)")
_UNCAUGHT = re.compile(r'^Exception in thread "main" (.*)', re.MULTILINE)


@dataclass(eq=False, repr=False)
class JarJob(JarDefinition, Job):
    """A jar's `main`, run once, as the caller, inside a launcher job.

    It is submitted, waited for and killed like any `Job`, and succeeds if the driver exits with 0.
    Killing it kills the jobs that the driver started.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._no_room: Diagnosis | None = None

    async def _wait(self, verbose: bool, *, explains: bool) -> JobStatus:
        """A launcher that leaves no room for its own child is killed."""
        guard = spawn(self._kill_if_deadlocked())
        try:
            return await super()._wait(verbose, explains=explains)
        finally:
            guard.cancel()
            await outlast([guard])

    async def get_child_jobs(self) -> list[Job]:
        """The jobs that the driver has submitted so far, oldest first."""
        cluster = self._connection()
        return await map_bounded(
            lambda child: cluster.get_job(child._job_id), await self._children()
        )

    async def get_exit_code(self) -> int | None:
        """The driver's exit code. `None` while it runs, and if it was killed or never started."""
        if await self.is_successful():
            return 0
        diagnosis = await super().diagnose()
        return diagnosis.exit_code if diagnosis and diagnosis.attempt else None

    async def get_stdout(self) -> str:
        """What the driver has written to stdout so far."""
        return await self._read(_STDOUT)

    async def get_stderr(self) -> str:
        """What the driver has written to stderr so far."""
        return await self._read(_STDERR)

    def follow_stdout(self) -> AsyncGenerator[bytes, None]:
        """The driver's stdout as it comes, until the job ends."""
        return self._follow(_STDOUT)

    def follow_stderr(self) -> AsyncGenerator[bytes, None]:
        """The driver's stderr as it comes, until the job ends."""
        return self._follow(_STDERR)

    async def diagnose(self) -> Diagnosis | None:
        """A failed child's diagnosis, else the driver's exception, else its last words."""
        launcher = await super().diagnose()
        if launcher and self._no_room:
            return self._no_room
        if launcher and launcher.attempt and launcher.exit_code is not None:
            with suppress(AioYarnMRError):
                return await self._explain_exit(launcher)
        return launcher

    async def _explain_exit(self, launcher: Diagnosis) -> Diagnosis:
        exited = f"The driver exited with code {launcher.exit_code}"
        for child in reversed(await self._children()):
            if cause := await child.diagnose():
                summary = f"{exited}, after its job {child.id} ({child.name}). {cause.summary}"
                return replace(cause, summary=summary)
        stderr = await self.tail_log(_STDERR)
        if uncaught := _UNCAUGHT.search(stderr):
            cause_kind, summary = Cause.JAVA_EXCEPTION, f"{exited}: {uncaught[1]}"
            details = stderr[uncaught.start() :]
        else:
            cause_kind, summary = Cause.COMMAND_FAILED, f"{exited}."
            details = "\n".join(stderr.splitlines()[-20:])
        return Diagnosis(
            cause=cause_kind, summary=summary, details=details, exit_code=launcher.exit_code
        )

    async def _children(self) -> list[Job]:
        return (await self._connection().get_all_jobs(tags=[child_tag(self._job_id)]))[::-1]

    async def _read(self, name: str) -> str:
        if await self.is_complete() or await self._has_log(name):
            async with self.open_log(name) as chunks:
                return b"".join([chunk async for chunk in chunks]).decode(errors="replace")
        return ""

    async def _has_log(self, name: str) -> bool:
        try:
            return any(log.name == name for log in await self.list_logs())
        except LogNotFoundError:
            return False

    async def _follow(self, name: str) -> AsyncGenerator[bytes, None]:
        try:
            async with self.open_log(name, follow=True) as chunks:
                async for chunk in chunks:
                    yield chunk
        except LogNotFoundError:
            if await self.get_exit_code() is not None:  # else the driver may never have begun
                raise

    async def _kill_if_deadlocked(self) -> None:
        checks, child = 0, None
        while child is None or checks < CHECKS_WITH_NO_ROOM:
            await asyncio.sleep(ROOM_CHECK_SECONDS)
            await self._connection()._watch_pace.turn()
            child = None
            with suppress(RequestError):
                child = await self._blocked_child()
            checks = checks + 1 if child else 0
        self._no_room = Diagnosis(
            cause=Cause.REJECTED,
            summary=f"The queue {child.queue} has no room for {child.id} beside its launcher, "
            "so both were killed.",
            details=child.scheduling_info,
            advice="Raise the queue's maximum-am-resource-percent, lower driver_memory_mb, or send "
            "the driver's jobs to another queue with -Dmapreduce.job.queuename in `args`.",
        )
        await self.kill_job()

    async def _blocked_child(self) -> JobStatus | None:
        """A child that waits for room which only launchers hold, and so will wait for ever."""
        for job in await self._children():
            child = job._submitted.status
            if child.state is RunState.PREP and _NO_ROOM.search(child.scheduling_info):
                running = await self._connection().resource_manager.get_applications(
                    queue=child.queue, states=["RUNNING"]
                )
                is_ours = any(app.id == self._job_id.application_id for app in running)
                if is_ours and all(LAUNCHER_TAG in app.application_tags for app in running):
                    return child
        return None

"""`JarJob`: an unmodified `hadoop jar` driver, run on the cluster."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from pydantic import InstanceOf, PositiveInt

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.definition import Driver, NonEmpty
from aioyarnmr.errors import AioYarnMRError, LogNotFoundError
from aioyarnmr.job import Job, with_settings_of
from aioyarnmr.models.diagnosis import Cause, Diagnosis
from aioyarnmr.models.status import child_tag

_STDOUT, _STDERR = "driver.out", "driver.err"
_UNCAUGHT = re.compile(r'^Exception in thread "main" (.*)', re.MULTILINE)


@dataclass(kw_only=True, eq=False, repr=False)
class JarJob(Job):
    """A jar's `main`, run once, as the caller, inside a launcher job.

    It is submitted, waited for and killed like any `Job`, and succeeds if the driver exits with 0.
    Killing it kills the jobs that the driver started. `conf`, `files`, `archives` and `libjars`
    reach the driver as generic options would.
    """

    main_class: NonEmpty | None = None
    """The class to run. By default the one in the jar's manifest, else the first of `args`."""

    args: Sequence[str | InstanceOf[PurePath]] = ()
    """The driver's arguments."""

    driver_memory_mb: PositiveInt = 1024
    """The driver's heap. Its container is 1024 MB larger."""

    @with_settings_of(lambda: JarJob)
    def copy(self, **changes: Any) -> Job:
        """A job that is defined as this one was, but for `changes`, and is not yet submitted."""
        return super().copy(**changes)

    async def get_child_jobs(self) -> list[Job]:
        """The jobs that the driver has submitted so far, oldest first."""
        return await map_bounded(
            lambda child: self.cluster.get_job(child.id), await self._children()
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
        if launcher and launcher.attempt and launcher.exit_code is not None:
            with suppress(AioYarnMRError):
                return await self._explain_exit(launcher)
        return launcher

    def _driver(self) -> Driver:
        return Driver(self.main_class, tuple(map(str, self.args)), self.driver_memory_mb)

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
        return (await self.cluster.get_all_jobs(tags=[child_tag(self.status.id)]))[::-1]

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

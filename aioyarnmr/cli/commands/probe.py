"""`doctor --probe`: one tiny job, and how far it got."""

import sys
from argparse import Namespace
from pathlib import Path

import anyio

from aioyarnmr.cli.commands.checks import Caution, Checks
from aioyarnmr.cli.commands.run import import_file
from aioyarnmr.cli.connecting import read_settings
from aioyarnmr.client.job import Job
from aioyarnmr.errors import JobFailedError, SubmissionError
from aioyarnmr.models.diagnosis import Cause

LIFETIME_SECONDS = 300

_TASK = Path(__file__).with_name("probe_task.py")
_IN_PYTHON = (
    *(Cause.INTERPRETER, Cause.PYTHON_IMPORT, Cause.PYTHON_EXCEPTION),
    *(Cause.COMMAND_FAILED, Cause.COMMAND_NOT_FOUND),
)


class Probe:
    """Three checks, to be called in order. The first runs the job."""

    def __init__(self, checks: Checks, args: Namespace) -> None:
        self._checks = checks
        self._args = args
        self._failure: JobFailedError | None = None
        self._version = self._program = ""

    async def classpath(self) -> str:
        try:
            await self._run()
        except JobFailedError as error:
            self._failure = error
            if error.diagnosis.cause is Cause.LIFETIME:
                raise SubmissionError(
                    f"The probe did not end in {LIFETIME_SECONDS} s. Try a queue that has room."
                ) from error
            if error.diagnosis.cause not in (Cause.MISSING_STREAMING_JAR, *_IN_PYTHON):
                raise
        return "The nodes find MapReduce's classes."

    async def streaming_jar(self) -> str:
        if self._failure and self._failure.diagnosis.cause is Cause.MISSING_STREAMING_JAR:
            raise self._failure
        return "The nodes find Hadoop Streaming."

    async def python(self) -> str:
        if self._failure:
            raise self._failure
        seen = f"A node runs {self._version} ({self._program})."
        own = "{}.{}".format(*sys.version_info)
        if self._version.startswith(f"{own}."):
            return seen
        return Caution(
            f"{seen} Functions in modules run there, but lambdas and a notebook's functions need "
            f"{own}. Name such an interpreter with --python, or bring one in --python-archive."
        )

    async def _run(self) -> None:
        cluster, args = self._checks.cluster, self._args
        module = await anyio.to_thread.run_sync(import_file, _TASK, "doctor_probe")
        names = ("queue", "streaming_jar", "python", "python_archive")
        async with self._checks.scratch() as folder:
            await cluster.fs.create(f"{folder}/in", b"probe\n")
            job = Job(
                cluster,
                conf=await read_settings(args),
                name="aioyarnmr doctor",
                inputs=[f"{folder}/in"],
                output=f"{folder}/out",
                mapper=module.mapper,
                modules=[module.__name__],
                lifetime=LIFETIME_SECONDS,
                **{name: getattr(args, name) for name in names if getattr(args, name)},
            )
            await job.run()
            [(self._version, self._program)] = [pair async for pair in job.results()]

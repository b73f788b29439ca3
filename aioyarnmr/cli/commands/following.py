"""Starting a job from the flags, waiting for it, and saying how it ended."""

import asyncio
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from aioyarnmr.cli.connecting import read_settings
from aioyarnmr.cli.output import plain, say, show, show_json
from aioyarnmr.cli.wording import reworded
from aioyarnmr.client.job import Job
from aioyarnmr.errors import ConfigurationError, JobFailedError, JobNotFoundError, RequestError
from aioyarnmr.models.diagnosis import Diagnosis


async def job_settings(args: Namespace) -> dict[str, Any]:
    """The keywords of `Job` that the options of every job stand for."""
    names = ("files", "archives", "libjars", "name", "queue", "streaming_jar")
    given = {name: getattr(args, name) for name in names if getattr(args, name)}
    return {"conf": await read_settings(args), **given}


async def start(job: Job, args: Namespace) -> None:
    """Submit the job. Its id is a result, and is printed at once."""
    await (submit_to_leave(job) if args.background else job.submit())
    if not args.json:
        show(str(job.id))
    elif args.background:
        show_json(await job.get_status(Job.MAX_JOBSTATUS_AGE))


async def submit_to_leave(job: Job) -> None:
    """Submit a job that nothing will wait for."""
    if await _is_local(job):
        raise ConfigurationError("A local job ends with this command, so it has no background.")
    await job.submit()


async def follow(job: Job, args: Namespace) -> int:
    """Show the job's progress to its end, and return the exit code."""
    diagnosis = None
    with leaving(job, is_local=await _is_local(job)):
        try:
            await job.run(verbose=True)  # it was submitted before, so cancelling does not kill it
        except JobFailedError as error:
            diagnosis = error.diagnosis
            await explain(job, diagnosis)
    if args.json:
        await show_ending(job, diagnosis)
    return 1 if diagnosis else 0


async def explain(job: Job, diagnosis: Diagnosis) -> None:
    """Say why a job failed."""
    say(f"{job.id} {await job.get_job_state()}: {reworded(diagnosis)}")


async def show_ending(job: Job, diagnosis: Diagnosis | None, **more: object) -> None:
    """Print all that a script may want to know of a job that has ended."""
    counters = None
    with suppress(RequestError, JobNotFoundError):  # its verdict needs no history server
        counters = await job.get_counters()
    found = {"counters": counters, "diagnosis": diagnosis and reworded(diagnosis)}
    show_json({**plain(await job.get_status()), **found, **more})


@contextmanager
def leaving(job: Job, *, is_local: bool = False) -> Iterator[None]:
    """Say what becomes of the job if the wait for it is cut short."""
    try:
        yield
    except (asyncio.CancelledError, RequestError):
        if is_local:
            say(f"\nKilling {job.id}: a local job ends with this command.")
        else:
            say(
                f"\nStopped waiting. {job.id} was not killed, and runs on.\n"
                f"  To follow it: aioyarnmr job -wait {job.id}\n"
                f"  To kill it:   aioyarnmr job -kill {job.id}"
            )
        raise


async def _is_local(job: Job) -> bool:
    return await job._connection()._site.is_local()

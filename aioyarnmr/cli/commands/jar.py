"""`jar`: an unmodified driver, with its output and exit code passed on."""

import asyncio
import re
from argparse import Namespace
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from aioyarnmr.cli.commands.following import explain, job_settings, leaving, show_ending, start
from aioyarnmr.cli.output import pass_on, say
from aioyarnmr.client.cluster import Cluster
from aioyarnmr.client.jar_job import JarJob
from aioyarnmr.concurrency import gather, outlast, spawn
from aioyarnmr.errors import LogNotFoundError
from aioyarnmr.models.status import RunState

PATIENCE_SECONDS = 10.0

_QUEUE = re.compile(r"(?:-D)?(?:mapreduce\.job\.queuename|mapred\.job\.queue\.name)=(.+)")


async def jar(cluster: Cluster, args: Namespace) -> int:
    settings = await job_settings(args)
    # A script that names a queue for its jobs may have no right to the default one.
    queues = [match[1] for word in args.arguments if (match := _QUEUE.fullmatch(word))]
    if queues and "mapreduce.job.queuename" not in settings["conf"]:
        settings.setdefault("queue", queues[-1])
    job = JarJob(
        cluster, jar=args.jar, args=args.arguments, driver_memory_mb=args.driver_memory, **settings
    )
    if args.background:
        await start(job, args)
        return 0
    await job.submit()
    say(f"Running the driver in {job.id}")
    return await follow_driver(job, args)


async def follow_driver(job: JarJob, args: Namespace) -> int:
    """Pass on the driver's output until it ends, and return its exit code."""
    stdout = bytearray()

    async def relay(log: AsyncGenerator[bytes, None], *, to_stderr: bool) -> None:
        try:
            async with aclosing(log):
                async for chunk in log:
                    if args.json and not to_stderr:
                        stdout.extend(chunk)
                    else:
                        pass_on(chunk, to_stderr=to_stderr)
        except LogNotFoundError as error:
            say(f"Some of the driver's output may be missing: {error}")

    async def wait() -> None:
        explaining = spawn(_explain_delay(job))
        try:
            await job.wait_for_completion()
        finally:
            explaining.cancel()
            await outlast([explaining])

    with leaving(job):
        await gather(
            wait(),
            relay(job.follow_stdout(), to_stderr=False),
            relay(job.follow_stderr(), to_stderr=True),
        )
    code, diagnosis = await job.get_exit_code(), await job.diagnose()
    if diagnosis:
        is_shown = code is not None and not diagnosis.attempt  # the driver's own stderr
        await explain(job, replace(diagnosis, details="") if is_shown else diagnosis)
    if args.json:
        children = [child.id for child in await job.get_child_jobs()]
        text = stdout.decode(errors="replace")
        await show_ending(job, diagnosis, exit_code=code, stdout=text, children=children)
    return 1 if code is None else code


async def _explain_delay(job: JarJob) -> None:
    """A driver that has no container yet is silent, so the scheduler's reason is shown."""
    await asyncio.sleep(PATIENCE_SECONDS)
    status = await job.get_status()
    if status.state is RunState.PREP and status.scheduling_info:
        say(f"The driver has not started: {status.scheduling_info}")

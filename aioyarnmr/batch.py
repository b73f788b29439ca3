"""Running many jobs, a few at a time."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Sized
from contextlib import nullcontext
from dataclasses import dataclass

from aioyarnmr.concurrency import gather, in_background
from aioyarnmr.display.batch_monitor import BatchMonitor
from aioyarnmr.errors import AioYarnMRError, ClusterClosedError
from aioyarnmr.job import Job


@dataclass(frozen=True)
class Outcome:
    """How one job of `run_jobs` ended.

    Attributes:
        job: The job.
        error: Why it could not be submitted or did not succeed. `None` if it succeeded.
    """

    job: Job
    error: AioYarnMRError | None = None


async def run_jobs(
    jobs: Iterable[Job], *, limit: int = 8, stop_on_failure: bool = False, verbose: bool = False
) -> AsyncGenerator[Outcome, None]:
    """Run each job as `Job.run` does, and yield its outcome as it ends.

    Cancelling the iteration, or closing it early, kills the active jobs and starts no more. A job
    whose end could not be waited for keeps its place. Once all places are so held, that error is
    raised.

    Args:
        jobs: The jobs, which are taken one by one as there is room.
        limit: How many may be active at once.
        stop_on_failure: Whether the first failure stops the rest, and is raised. Otherwise it is
            yielded, and the rest go on.
        verbose: Whether one display shows them all.
    """
    if limit < 1:
        raise ValueError(f"limit must be at least 1, not {limit}.")
    waiting = iter(jobs)
    monitor = BatchMonitor(len(jobs) if isinstance(jobs, Sized) else None) if verbose else None
    outcomes: asyncio.Queue[Outcome | None] = asyncio.Queue()

    abandoned: list[AioYarnMRError] = []

    async def work() -> None:
        for job in waiting:
            try:
                with monitor.running(job, job.name) if monitor else nullcontext():
                    await job.run()
            except AioYarnMRError as error:
                if stop_on_failure or isinstance(error, ClusterClosedError):
                    raise
                outcomes.put_nowait(Outcome(job, error))
                if job.id and not job.status.is_complete:
                    abandoned.append(error)  # the job runs on, and so keeps its place
                    return
            else:
                outcomes.put_nowait(Outcome(job))

    async def run_all() -> None:
        async with monitor.showing() if monitor else nullcontext():
            await gather(*(work() for _ in range(limit)))
        if abandoned and any(True for _ in waiting):
            raise abandoned[-1]

    # A task of their own keeps the jobs going while the caller is busy with an outcome.
    async with in_background(run_all()) as workers:
        workers.add_done_callback(lambda _: outcomes.put_nowait(None))
        while outcome := await outcomes.get():
            yield outcome
        await workers

"""Sharing the cores and the workers among local jobs."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from aioyarnmr.concurrency import outlast, spawn
from aioyarnmr.runners.local.process import WorkerProcess
from aioyarnmr.runners.local.worker.spec import Assignment, JobSpec, Legacy, Report

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_cores: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()


def shared_cores() -> asyncio.Semaphore:
    """A task holds one while it runs. Every `Cluster` in an event loop is given the same."""
    return _cores.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(CORES))


class WorkerPool:
    """A worker that has succeeded waits for the next task, for as long as any job is running."""

    def __init__(self) -> None:
        self._idle: list[WorkerProcess] = []
        self._jobs = 0

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        self._jobs += 1
        try:
            yield
        finally:
            self._jobs -= 1
            if not self._jobs:
                idle, self._idle = self._idle, []
                await outlast([spawn(worker.stop()) for worker in idle])

    async def run(
        self, job: JobSpec, task: Assignment, legacy: Legacy, on_report: Callable[[Report], None]
    ) -> str:
        """Why the task failed, or `""`. Even if this is cancelled, its commands have ended."""
        worker = self._idle.pop() if self._idle else await WorkerProcess.start()
        failure = None
        try:
            worker.send((job.flatten(), tuple(task), tuple(legacy)))
            failure = await worker.listen(on_report)
        finally:
            if failure == "":
                self._idle.append(worker)
            else:
                await outlast([stopping := spawn(worker.stop())])
        if failure is None:
            return f"Container exited with a non-zero exit code {stopping.result()}."
        return failure

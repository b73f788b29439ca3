"""Starting workers, hearing from them, and seeing that they end."""

import asyncio
import marshal
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from aioyarnmr.concurrency import outlast, spawn
from aioyarnmr.runners.local.worker.spec import Assignment, JobSpec, Legacy, Report

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
STOP_SECONDS = 10.0

# Isolated and without `site`, it sees neither the user's script nor any installed package.
_WORKER = (
    *(sys.executable, "-I", "-S", "-c"),
    "import sys; sys.path.append(sys.argv[1]); import worker.main as w; w.main(int(sys.argv[2]))",
    str(Path(__file__).parent),
)

_cores: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()


def shared_cores() -> asyncio.Semaphore:
    """A task holds one while it runs. Every `Cluster` in an event loop is given the same."""
    return _cores.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(CORES))


class WorkerPool:
    """A worker that has succeeded waits for the next task, for as long as any job is running."""

    def __init__(self) -> None:
        self._idle: list[Process] = []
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
                await outlast([spawn(_stop(process)) for process in idle])

    async def run(
        self, job: JobSpec, task: Assignment, legacy: Legacy, on_report: Callable[[Report], None]
    ) -> str:
        """Why the task failed, or `""`. Even if this is cancelled, its commands have ended."""
        process = self._idle.pop() if self._idle else await _start()
        failure = None
        try:
            _send(process, marshal.dumps((job.flatten(), tuple(task), tuple(legacy))))
            failure = await _listen(process, on_report)
            return failure
        finally:
            if failure == "":
                self._idle.append(process)
            else:
                await outlast([spawn(_stop(process))])


async def _start() -> Process:
    # In a session of its own, a Ctrl-C at the terminal is the client's to handle.
    return await asyncio.create_subprocess_exec(
        *_WORKER, str(os.getpid()), stdin=PIPE, stdout=PIPE, start_new_session=True
    )


def _send(process: Process, message: bytes) -> None:
    if process.stdin and not process.stdin.is_closing():
        process.stdin.write(len(message).to_bytes(4) + message)


async def _listen(process: Process, on_report: Callable[[Report], None]) -> str:
    assert process.stdout
    read = process.stdout.readexactly
    with suppress(asyncio.IncompleteReadError):
        while True:
            report = Report(*marshal.loads(await read(int.from_bytes(await read(4)))))
            on_report(report)
            if report.failure is not None:
                return report.failure
    code = await process.wait()
    return f"Container exited with a non-zero exit code {code if code >= 0 else 128 - code}."


async def _stop(process: Process) -> None:
    assert process.stdin
    assert process.stdout
    _send(process, b"")
    with suppress(TimeoutError):
        async with asyncio.timeout(STOP_SECONDS):
            await process.stdout.read()
    # A worker that crashed or is stuck has not ended its group itself.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.stdin.close()
    await process.wait()

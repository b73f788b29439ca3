"""Starting a worker, hearing from it, and seeing that it ends."""

import asyncio
import marshal
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aioyarnmr.concurrency import outlast, spawn
from aioyarnmr.runners.local.worker.spec import Assignment, JobSpec, Legacy, Report

STOP_SECONDS = 10.0

# Isolated and without `site`, it sees neither the user's script nor any installed package.
_WORKER = (
    *(sys.executable, "-I", "-S", "-c"),
    "import sys; sys.path.append(sys.argv[1]); from worker.main import main; main()",
    str(Path(__file__).parent),
)


async def run_worker(
    job: JobSpec, task: Assignment, legacy: Legacy, on_report: Callable[[Report], None]
) -> str:
    """Why the worker failed, or `""`. Even if this is cancelled, its processes have ended."""
    # In a session of its own, a Ctrl-C at the terminal is the client's to handle.
    process = await asyncio.create_subprocess_exec(
        *_WORKER,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin
    request = marshal.dumps((job.flatten(), tuple(task), tuple(legacy)))
    process.stdin.write(len(request).to_bytes(4) + request)
    try:
        return await _listen(process, on_report)
    finally:
        await outlast([spawn(_stop(process))])


async def _listen(process: asyncio.subprocess.Process, on_report: Callable[[Report], None]) -> str:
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


async def _stop(process: asyncio.subprocess.Process) -> None:
    assert process.stdin
    assert process.stdout
    if not process.stdin.is_closing():
        process.stdin.write(b"x")
    with suppress(TimeoutError):
        async with asyncio.timeout(STOP_SECONDS):
            await process.stdout.read()
    # A worker that crashed or is stuck has not ended its group itself.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.stdin.close()
    await process.wait()

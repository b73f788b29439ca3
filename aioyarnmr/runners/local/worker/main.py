"""A worker's life: it reads its assignment on stdin, reports on stdout, and logs to stderr.

One more byte on stdin asks it to stop. The end of stdin means that the client has died.
"""

import gc
import marshal
import os
import select
import sys
import threading
import time
from contextlib import suppress

from .lifetime import adopt_orphans, clear_up, end_descendants, end_group
from .reporter import Reporter, TaskError
from .spec import Assignment, JobSpec, Legacy, Report

_REPORT_SECONDS = 0.25
_ending = threading.Lock()


def main() -> None:
    gc.disable()  # it would walk millions of gathered lists, which hold no cycles
    fields = marshal.loads(_receive(int.from_bytes(_receive(4))))
    job, task, legacy = JobSpec.restore(fields[0]), Assignment(*fields[1]), Legacy(*fields[2])
    os.dup2(os.open(task.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
    adopt_orphans()
    reporter = Reporter(job)
    timeout = 0 if task.kind == "unpack" else job.timeout
    threading.Thread(target=_watch, args=(reporter, timeout, legacy), daemon=True).start()
    _end(reporter.report(_work(job, task, reporter)), legacy)


def _work(job: JobSpec, task: Assignment, reporter: Reporter) -> str:
    """Why it failed, if it did."""
    try:
        if task.kind == "unpack":
            from .archives import unpack

            for archive, folder in task.links.items():
                unpack(archive, folder)
        else:
            from .tasks import Attempt

            Attempt(job, task, reporter).run()
    except TaskError as error:
        return f"Error: {error}"
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        return f"Error: {type(error).__name__}: {error}"
    return ""


def _watch(reporter: Reporter, timeout: float, legacy: Legacy) -> None:
    while not select.select([0], [], [], _REPORT_SECONDS)[0]:
        # A fork of the client would keep stdin open after its death.
        if os.getppid() != legacy.client_pid:
            _end(None, legacy)
        if timeout and time.monotonic() - reporter.alive_at > timeout:
            _end(reporter.report(f"Timed out after {timeout:g} secs"), legacy)
        with _ending, suppress(BrokenPipeError):
            _send(reporter.report())
    _end(reporter.report("Killed.") if os.read(0, 1) else None, legacy)


def _end(report: Report | None, legacy: Legacy) -> None:
    """Never returns. With no report to give, or nobody to give it to, clear up for the client."""
    with _ending:
        try:
            end_descendants()
            if report and os.getppid() == legacy.client_pid:
                with suppress(BrokenPipeError):
                    _send(report)
                    return
            clear_up(legacy)
        finally:
            end_group()


def _receive(size: int) -> bytes:
    """Unbuffered, so that a request to stop stays in the pipe."""
    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit()
    return data


def _send(report: Report) -> None:
    data = marshal.dumps(tuple(report))
    sys.stdout.buffer.write(len(data).to_bytes(4) + data)
    sys.stdout.buffer.flush()

"""A worker's life: it takes assignments on stdin, reports on stdout, and logs to stderr.

Each message is its length and a marshalled tuple. An empty one asks the worker to stop, and the
end of stdin means that the client has died. A worker that has failed takes no more work.
"""

import gc
import marshal
import os
import select
import sys
import threading
import time
from typing import Any

from .lifetime import adopt_orphans, clear_up, end_descendants, end_group
from .reporter import Reporter, TaskError
from .spec import Assignment, JobSpec, Legacy, Report
from .tasks import Attempt

_REPORT_SECONDS = 0.25
_STDIN = 0


def main(client_pid: int) -> None:
    gc.disable()  # it would walk millions of gathered lists, which hold no cycles
    adopt_orphans()
    legacy = Legacy([], [])
    try:
        while request := _receive(client_pid):
            job_fields, task_fields, legacy_fields = request
            legacy = Legacy(*legacy_fields)
            if not _supervise(JobSpec.restore(job_fields), Assignment(*task_fields), client_pid):
                break
            gc.collect()
        end_descendants()
    except (EOFError, ConnectionError):
        end_descendants()
        clear_up(legacy)
    finally:
        end_group()


def _supervise(job: JobSpec, task: Assignment, client_pid: int) -> bool:
    """Report on the work while a thread does it, and say whether it succeeded."""
    reporter, failures = Reporter(job), []
    done, tell_done = os.pipe()

    def work() -> None:
        failures.append(_work(job, task, reporter))
        os.close(tell_done)

    threading.Thread(target=work, daemon=True).start()
    timeout = 0 if task.kind == "unpack" else job.timeout
    try:
        while not failures:
            ready = _wait([_STDIN, done], client_pid)
            if _STDIN in ready:
                _receive(client_pid)
                return False
            if timeout and time.monotonic() - reporter.alive_at > timeout:
                failures.append(f"AttemptID:{task.attempt_id} Timed out after {timeout:g} secs")
            elif not ready:
                _send(reporter.report())
    finally:
        reporter.is_called_off = True
    os.close(done)
    end_descendants()
    _send(reporter.report(failures[0]))
    return not failures[0]


def _work(job: JobSpec, task: Assignment, reporter: Reporter) -> str:
    """Why it failed, if it did."""
    try:
        with open(task.log, "ab") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        if task.kind == "unpack":
            from .archives import unpack

            for archive, folder in task.links.items():
                unpack(archive, folder)
        else:
            Attempt(job, task, reporter).run()
    except TaskError as error:
        return f"Error: {error}"
    except Exception as error:  # such as a full disk
        return f"Error: {type(error).__name__}: {error}"
    return ""


def _wait(fds: list[int], client_pid: int) -> list[int]:
    ready: list[int] = select.select(fds, [], [], _REPORT_SECONDS)[0]
    if os.getppid() != client_pid:  # a fork of the client would keep stdin open after its death
        raise EOFError
    return ready


def _receive(client_pid: int) -> Any:
    def read(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if _wait([_STDIN], client_pid):
                if not (more := os.read(_STDIN, size - len(data))):
                    raise EOFError
                data += more
        return data

    return marshal.loads(read(int.from_bytes(read(4))))


def _send(report: Report) -> None:
    data = marshal.dumps(tuple(report))
    sys.stdout.buffer.write(len(data).to_bytes(4) + data)
    sys.stdout.buffer.flush()

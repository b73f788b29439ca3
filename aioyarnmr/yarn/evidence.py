"""Gathering the evidence on a failed job, within limits of time and size."""

import logging
import re
from contextlib import suppress
from dataclasses import replace

import anyio

from aioyarnmr.concurrency import gather
from aioyarnmr.errors import AioYarnMRError
from aioyarnmr.models.diagnosis import Diagnosis
from aioyarnmr.models.ids import TaskAttemptID, TaskID
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.models.tasks import TaskAttempt, TaskState
from aioyarnmr.runners.diagnosis import LOG_BYTES
from aioyarnmr.runners.running_job import RunningJob
from aioyarnmr.yarn.causes import Evidence, explain

logger = logging.getLogger(__name__)

_LOGGED_REPORT = re.compile(
    r"Diagnostics report from (attempt_[0-9]+_[0-9]+_[mr]_[0-9]+_[0-9]+): (.*?)(?=^\d{4}-\d\d-|\Z)",
    re.DOTALL | re.MULTILINE,
)
_REDUCE_WITH_NO_MAP = re.compile(r"java\.lang\.RuntimeException\s+at \S+\.LocalContainerLauncher")
DIAGNOSIS_SECONDS = 20.0
SUSPECT_TASKS = 5


async def diagnose(job: RunningJob) -> Diagnosis:
    """Why a job failed or was killed. What cannot be found out in time is done without."""
    evidence = Evidence(status=(status := job.status))
    if status.state is RunState.FAILED:
        with anyio.move_on_after(DIAGNOSIS_SECONDS):
            try:
                await _collect(job, evidence)
            except Exception as error:
                logger.warning("Could not look into the failure of %s: %s", status.id, error)
    return await anyio.to_thread.run_sync(explain, evidence)


async def _collect(job: RunningJob, evidence: Evidence) -> None:
    with suppress(AioYarnMRError), anyio.move_on_after(DIAGNOSIS_SECONDS / 2):
        evidence.attempt = await _culprit(job, evidence.status)
    attempt_id = evidence.attempt.id if evidence.attempt else None

    async def read(name: str) -> None:
        with suppress(AioYarnMRError):
            setattr(evidence, name, await job.tail_log(attempt_id, name, LOG_BYTES))

    # List first: a JVM that never started has no syslog, and asking for one would wait for it.
    with suppress(AioYarnMRError):
        logs = await job.list_logs(attempt_id)
        await gather(*(read(log.name) for log in logs if log.name in ("stderr", "syslog")))
    is_uber = evidence.status.is_uber or "[uber-" in evidence.syslog
    evidence.status = replace(evidence.status, is_uber=is_uber)
    if not evidence.attempt and (logged := logged_culprit(evidence.status, evidence.syslog)):
        evidence.attempt = logged
        if not is_uber:
            evidence.stderr = evidence.syslog = ""  # they are not the attempt's


async def _culprit(job: RunningJob, status: JobStatus) -> TaskAttempt | None:
    """The last failed attempt of the first task to fail. Later ones often fail because it did."""
    if not (suspects := _blamed(status)):
        tasks = await job.get_tasks()
        failed = [task for task in tasks if task.state is TaskState.FAILED]
        suspects = [task.id for task in sorted(failed, key=lambda task: str(task.finish_time))]
    for task_id in suspects[:SUSPECT_TASKS]:
        if failures := list(filter(_is_at_fault, await job.get_attempts(task_id))):
            return max(failures, key=lambda attempt: attempt.id.number)
    return None


def logged_culprit(status: JobStatus, master_log: str) -> TaskAttempt | None:
    """The same from the ApplicationMaster's log, for a job whose history is missing.

    In uber mode that is common: when the map fails, the reduce is started all the same, and may
    end the JVM with exit code 66 before it has written the history.
    """
    blamed = _blamed(status)[:1]
    if not blamed and not re.search(r"exitCode: 66\b", status.failure_info):
        return None
    first_reports: dict[str, str] = {}  # later ones tell only how the attempt was torn down
    for name, text in _LOGGED_REPORT.findall(master_log):
        if re.search(r"Exception|Error|[Tt]imed ?[Oo]ut|beyond", text):
            first_reports.setdefault(name, text.strip())
    logged = [
        TaskAttempt(id=TaskAttemptID(name), state=TaskState.FAILED, diagnostics=text)
        for name, text in first_reports.items()
    ]
    failures = list(filter(_is_at_fault, logged))
    of_blamed = [attempt for attempt in failures if attempt.id.task_id in blamed]
    return of_blamed[-1] if of_blamed else next(iter(failures), None)


def _blamed(status: JobStatus) -> list[TaskID]:
    pattern = rf"Task failed (task{status.id.removeprefix('job')}_[mr]_[0-9]+)"
    return [TaskID(name) for name in re.findall(pattern, status.failure_info)]


def _is_at_fault(attempt: TaskAttempt) -> bool:
    return attempt.state is TaskState.FAILED and not _REDUCE_WITH_NO_MAP.match(attempt.diagnostics)

"""Gathering the evidence on a failed job, within limits of time and size."""

import logging
import re
from contextlib import suppress
from dataclasses import replace

import anyio

from aioyarnmr.concurrency import gather
from aioyarnmr.errors import AioYarnMRError
from aioyarnmr.models.diagnosis import Diagnosis
from aioyarnmr.models.ids import TaskID
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.models.tasks import TaskAttempt, TaskState
from aioyarnmr.runners.causes import Evidence, explain
from aioyarnmr.runners.logs import read_tail
from aioyarnmr.runners.reports import JobReports

DIAGNOSIS_SECONDS = 20.0
LOG_BYTES = 128 * 1024
SUSPECT_TASKS = 5

logger = logging.getLogger(__name__)


async def diagnose(reports: JobReports, status: JobStatus) -> Diagnosis:
    """Why a job failed or was killed. What cannot be found out in time is done without."""
    evidence = Evidence(status=status)
    if status.state is RunState.FAILED:
        with anyio.move_on_after(DIAGNOSIS_SECONDS):
            try:
                await _collect(reports, evidence)
            except Exception as error:
                logger.warning("Could not look into the failure of %s: %s", status.id, error)
    return await anyio.to_thread.run_sync(explain, evidence)


async def _collect(reports: JobReports, evidence: Evidence) -> None:
    job_id = evidence.status.id
    evidence.attempt = await _culprit(reports, evidence.status)
    attempt_id = evidence.attempt.id if evidence.attempt else None

    async def read(name: str) -> None:
        with suppress(AioYarnMRError):
            setattr(evidence, name, await read_tail(reports, job_id, attempt_id, name, LOG_BYTES))

    async def note_uber_mode() -> None:
        with suppress(AioYarnMRError):
            details = await reports.get_details(job_id)
            evidence.status = replace(evidence.status, is_uber=details.is_uber)

    await gather(read("stderr"), read("syslog"), note_uber_mode())


async def _culprit(reports: JobReports, status: JobStatus) -> TaskAttempt | None:
    """The last failed attempt of the first task to fail. Later ones often fail because it did."""
    named = re.findall(rf"Task failed (task{status.id[3:]}_[mr]_\d+)", status.failure_info)
    suspects = [TaskID(name) for name in named]
    if not suspects:
        failed = [task for task in await reports.get_tasks(status.id) if task.state == "FAILED"]
        suspects = [task.id for task in sorted(failed, key=lambda task: str(task.finish_time))]
    for task_id in suspects[:SUSPECT_TASKS]:
        attempts = await reports.get_attempts(task_id)
        if failures := [attempt for attempt in attempts if attempt.state is TaskState.FAILED]:
            return max(failures, key=lambda attempt: attempt.id.number)
    return None

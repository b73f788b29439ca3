"""Clearing up after clients that were killed before they could."""

import re
import time
from contextlib import suppress
from datetime import timedelta

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import ConfigurationError, JobNotFoundError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.files import FileStatus
from aioyarnmr.models.ids import JobID
from aioyarnmr.submission.launcher import Launcher
from aioyarnmr.submission.staged_job import STAGED_JOB, StagedJob
from aioyarnmr.submission.staging import staging_root


async def sweep_staging(
    fs: FileSystem, launcher: Launcher, site: Configuration, older_than: timedelta
) -> list[JobID]:
    """Settle each of the user's staged jobs that is not live, and return their ids."""
    try:
        folders = await fs.listdir(staging_root(site, await launcher.get_user()))
    except FileNotFoundError:
        return []
    # A job that no server knows may be in the middle of its submit; only its age tells.
    cutoff = (time.time() - older_than.total_seconds()) * 1000
    old = [
        folder
        for folder in folders
        if re.fullmatch(r"job_\d+_\d+", folder.name) and folder.modification_time <= cutoff
    ]
    swept = await map_bounded(lambda folder: _sweep(fs, launcher, folder), old)
    return [job_id for job_id in swept if job_id]


async def _sweep(fs: FileSystem, launcher: Launcher, folder: FileStatus) -> JobID | None:
    staged = StagedJob(JobID(folder.name), folder.path)
    try:
        status = await launcher.get_job_status(staged.job_id)
    except JobNotFoundError:
        succeeded = await fs.exists(f"{folder.path}/COMMIT_SUCCESS")
    else:
        if not status.is_complete:
            return None
        succeeded = status.is_successful
        await launcher.wait_until_quiet(staged.job_id)
    # job.xml may be missing or cut short, or be that of another client.
    with suppress(FileNotFoundError, ConfigurationError, KeyError):
        conf = Configuration.from_xml(await fs.read_bytes(staged.job_xml))
        recorded = StagedJob.from_json(conf[STAGED_JOB])
        if recorded.job_id == staged.job_id:  # else a job that it started inherited the setting
            staged = recorded
    await staged.settle(fs, succeeded=succeeded)
    await fs.delete(folder.path, recursive=True, missing_ok=True)
    return staged.job_id

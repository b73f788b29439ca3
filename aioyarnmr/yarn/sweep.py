"""Finding the jobs that nobody has cleaned up after."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobNotFoundError, RequestError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.files import FileStatus
from aioyarnmr.models.ids import JobID
from aioyarnmr.runners.output import JOB_ID, remove
from aioyarnmr.runners.staging import JobRecord, records_folder, staging_root, store_folder
from aioyarnmr.yarn.job_api import HistoryServer
from aioyarnmr.yarn.servers import Servers

# An entry among the records, which says up to when the history server has been searched.
_SEARCHED = "searched-until-"


@asynccontextmanager
async def find_leftovers(
    servers: Servers, user: str, older_than: timedelta
) -> AsyncIterator[list[JobRecord]]:
    """The records of the user's jobs that may have left something, and are old enough.

    A job that no server knows may be in the middle of its submit. Only its age tells.
    """
    fs, cutoff = servers.fs, datetime.now(UTC) - older_than
    folder = records_folder(servers.conf, user)
    stored, staged = (
        await _entries(fs, folder),
        await _entries(fs, staging_root(servers.conf, user)),
    )

    def old_jobs(entries: list[FileStatus]) -> list[FileStatus]:
        old = [each for each in entries if each.modification_time <= cutoff.timestamp() * 1000]
        return [each for each in old if re.fullmatch(JOB_ID, each.name)]

    marks = [each for each in stored if re.fullmatch(f"{_SEARCHED}[0-9]+", each.name)]
    since = max((int(each.name.removeprefix(_SEARCHED)) for each in marks), default=0)
    in_history, is_whole = await _search_history(servers, user, since, cutoff)
    found = [
        *in_history,
        *await map_bounded(lambda each: _from_staging(fs, each), old_jobs(staged)),
        *await map_bounded(lambda each: _from_file(fs, each), old_jobs(stored)),
    ]
    # A staging folder that is being removed gives a record with no claim, which must not win.
    records = sorted(filter(None, found), key=lambda record: record.claim is not None)
    yield list({record.job_id: record for record in records}.values())
    if is_whole and cutoff.timestamp() > since + 1:
        await fs.mkdir(store_folder(servers.conf, user), permission=0o700)
        await fs.mkdir(f"{folder}/{_SEARCHED}{int(cutoff.timestamp())}")
        await map_bounded(lambda mark: remove(fs, mark.path), marks)


async def _entries(fs: FileSystem, folder: str) -> list[FileStatus]:
    try:
        return await fs.listdir(folder)
    except FileNotFoundError:
        return []


async def _from_file(fs: FileSystem, file: FileStatus) -> JobRecord | None:
    try:
        return JobRecord.from_json(await fs.read_bytes(file.path))
    except FileNotFoundError:
        return None
    except ValueError:  # its client was killed as it wrote it, before the job could start
        await remove(fs, file.path)
        return None


async def _from_staging(fs: FileSystem, folder: FileStatus) -> JobRecord:
    bare = JobRecord(JobID(folder.name), folder.path)
    # job.xml may be missing or cut short, or be that of another client.
    with suppress(FileNotFoundError, ValueError):
        conf = Configuration.from_xml(await fs.read_bytes(bare.job_xml))
        return JobRecord.from_conf(conf, bare.job_id) or bare
    return bare


async def _search_history(
    servers: Servers, user: str, since: int, until: datetime
) -> tuple[list[JobRecord | None], bool]:
    """The records that version 0.1 kept only in job.xml, and whether every job could be asked."""
    if since >= until.timestamp():
        return [], False
    apps = await servers.resource_manager.get_applications(
        types=["MAPREDUCE"],
        states=["FINISHED"],
        user=user,
        finished_after=datetime.fromtimestamp(since, UTC),
        finished_before=until,
    )

    async def owed(job_id: JobID) -> JobRecord | None:
        with suppress(JobNotFoundError, PermissionError):
            conf = await HistoryServer(servers.history, job_id, retry=False).get_conf()
            record = JobRecord.from_conf(conf, job_id)
            if record and not record.path and (claim := record.claim):
                is_unfinished = await claim.is_in_place(servers.fs) and not await servers.fs.exists(
                    f"{claim.path}/_SUCCESS"
                )
                if is_unfinished or await servers.fs.exists(claim.beside("previous")):
                    return record
        return None

    try:
        return await map_bounded(owed, [JobID(app.id) for app in apps]), True
    except RequestError:
        return [], False

"""Making a job's output agree with how the job ended, and removing what it no longer needs."""

import re
from contextlib import suppress
from dataclasses import replace

from aioyarnmr.concurrency import gather
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.files import FileStatus
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.runners.output import OutputClaim, WrittenByJob, find, remove
from aioyarnmr.runners.staging import JobRecord

TAKEN = "The job's output folder was removed or replaced while the job ran"
# A killed job's processes write on until their nodes have heard of the kill.
QUIET_WITHIN = 20.0

_HADOOPS_NAMES = re.compile(r"_SUCCESS|part-([mr]-)?[0-9]{5,}.*")


async def clean_up(fs: FileSystem, record: JobRecord, status: JobStatus) -> JobStatus:
    """Deal with an ended job's files, and return the status that they agree with.

    It is safe to repeat. The record goes last, so an interrupted clean-up stays owed.
    """
    claim = record.claim
    if claim and status.is_successful and await _was_taken(fs, record, claim, status):
        status = replace(
            status,
            state=RunState.FAILED,
            failure_info=f"{TAKEN}, so some of its output is lost. "
            f"What remained is in {claim.beside('incomplete')}.",
        )
    await record.note_outcome(fs, succeeded=status.is_successful)
    if claim and status.is_successful:
        await claim.keep(fs)
    elif claim:
        await claim.release(fs, await _written_by(fs, record, claim, status))
    # The ApplicationMaster removes the staging folder of a job that succeeds.
    if record.folder and not status.is_successful:
        await remove(fs, record.folder)
    if record.path:
        await remove(fs, record.path)
    return status


async def outcome_from_files(
    fs: FileSystem, record: JobRecord, staged: list[str]
) -> RunState | None:
    """How a job ended that every server has forgotten, given the names in its staging folder."""
    claim = record.claim
    if "COMMIT_SUCCESS" in staged:
        return RunState.SUCCEEDED
    if staged or (claim and await fs.exists(claim.beside("new"))):
        return RunState.FAILED
    if claim and await claim.is_in_place(fs):
        return RunState.SUCCEEDED if await fs.exists(f"{claim.path}/_SUCCESS") else RunState.FAILED
    return None


async def _was_taken(
    fs: FileSystem, record: JobRecord, claim: OutputClaim, status: JobStatus
) -> bool:
    """Whether the job committed into another folder than its own, and so without its early tasks.

    Hadoop calls that a success: tasks make any folder that they miss.
    """
    folder = await find(fs, claim.path)
    if folder and folder.file_id == claim.inode:
        return False
    verdict = [f"{record.path}.{RunState.FAILED}"] if record.path else []
    if any(await gather(*map(fs.exists, [*verdict, claim.beside("incomplete")]))):
        return True
    # Once the job has been cleaned up after, whatever stands at its path came later.
    if not (folder and folder.is_dir and await _is_owed(fs, record, claim)):
        return False
    # A file that is older than its folder was moved there, not written there.
    oldest = max(folder.file_id, claim.inode or 0)
    entries = await fs.listdir(claim.path)
    if not any(each.file_id > oldest and _is_from_run(each, status) for each in entries):
        return False
    for path in verdict:
        await fs.mkdir(path)
    await claim.set_aside(fs, folder.file_id)
    return True


async def _written_by(
    fs: FileSystem, record: JobRecord, claim: OutputClaim, status: JobStatus
) -> WrittenByJob:
    """Tells the files that a failed job committed from those that somebody else put beside them."""
    if record.path and not await _is_owed(fs, record, claim):
        return lambda _: False
    has_committed = not record.commits_at_end or "commit" in status.failure_info.lower()
    has_committed = has_committed or await _began_to_commit(fs, record, claim, status)

    def is_ours(file: FileStatus) -> bool:
        grace = QUIET_WITHIN if file.is_dir or _HADOOPS_NAMES.fullmatch(file.name) else 0
        is_new = file.file_id > (claim.inode or 0)
        return has_committed and is_new and _is_from_run(file, status, grace)

    return is_ours


async def _is_owed(fs: FileSystem, record: JobRecord, claim: OutputClaim) -> bool:
    return any(await gather(*map(fs.exists, filter(None, [record.path, claim.marker]))))


async def _began_to_commit(
    fs: FileSystem, record: JobRecord, claim: OutputClaim, status: JobStatus
) -> bool:
    with suppress(PermissionError):
        if record.folder and await fs.exists(record.job_xml):
            return await fs.exists(f"{record.folder}/COMMIT_STARTED")
    # An ApplicationMaster that is killed as it finishes may still remove its staging folder.
    success = await find(fs, f"{claim.path}/_SUCCESS")
    is_killed = status.state is RunState.KILLED
    return bool(is_killed and success and _is_from_run(success, status, QUIET_WITHIN))


def _is_from_run(file: FileStatus, status: JobStatus, grace: float = 0) -> bool:
    if not (status.start_time and status.finish_time and file.owner == status.user):
        return False
    written = file.modification_time / 1000
    return status.start_time.timestamp() <= written <= status.finish_time.timestamp() + grace

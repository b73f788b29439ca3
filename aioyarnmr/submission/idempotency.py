"""The records by which any number of submits with one key give one job.

A key has a folder of numbered records. Each names a fully staged job, and appears by an atomic
rename, so of all the processes that race for a number one wins. Whoever reads a record can start
its job: YARN ignores a second submission of an id. A later number is used only once the job of
the one before has failed.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from aioyarnmr.errors import JobDefinitionError, JobNotFoundError, UnsupportedError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.submission.launcher import Launcher
from aioyarnmr.submission.staged_job import StagedJob

FORMAT_VERSION = 1

Fingerprint = Mapping[str, object]


class KeyTakenError(Exception):
    """Another process published the record that this one was about to."""


@dataclass(frozen=True)
class Record:
    """One use of a key. `outcome` is set once some client has seen the job end."""

    number: int
    job: StagedJob
    fingerprint: Fingerprint
    outcome: RunState | None = None


class Ledger:
    """The records of one key of one user."""

    def __init__(self, fs: FileSystem, store: str, key: str, fingerprint: Fingerprint) -> None:
        self._fs = fs
        self._store = store
        self._key = key
        self._fingerprint = fingerprint
        digest = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
        self.folder = f"{store}/keys/{digest}"

    async def latest(self) -> Record | None:
        """The record that decides what the key means now."""
        try:
            names = {entry.name for entry in await self._fs.listdir(self.folder)}
        except FileNotFoundError:
            return None
        if not (numbers := [int(name) for name in names if name.isdecimal()]):
            return None
        number = max(numbers)
        text = await self._fs.read_bytes(f"{self.folder}/{number}")
        fields = json.loads(text)
        if fields["version"] > FORMAT_VERSION:
            raise UnsupportedError(f"A later aioyarnmr wrote {self.folder}/{number}. Upgrade.")
        job = StagedJob.from_json(text)
        outcome = next((state for state in RunState if f"{job.job_id}.{state}" in names), None)
        return Record(number, job, fields["fingerprint"], outcome)

    async def publish(self, job: StagedJob, after: Record | None) -> None:
        """Make `job` the key's job. Raises `KeyTakenError` if another process was first."""
        text = job.to_json(version=FORMAT_VERSION, fingerprint=self._fingerprint)
        number = after.number + 1 if after else 1
        await self._fs.mkdir(self._store, permission=0o700)
        try:
            await self._fs.write_bytes(f"{self.folder}/{number}", text.encode())
        except FileExistsError:
            raise KeyTakenError from None

    async def names(self, job: StagedJob) -> bool:
        """Whether `job` is the key's job now."""
        record = await self.latest()
        return record is not None and record.job.job_id == job.job_id

    def check_same_job(self, record: Record) -> None:
        """Refuse a key that stands for some other job."""
        for part, ours in self._fingerprint.items():
            if (theirs := record.fingerprint.get(part)) != ours:
                raise JobDefinitionError(
                    f"The idempotency key {self._key!r} belongs to {record.job.job_id}, whose "
                    f"{part} is {theirs!r} and not {ours!r}. Use another key."
                )

    async def status_of(self, record: Record, launcher: Launcher) -> JobStatus | None:
        """How the record's job is doing, or `None` if it has yet to be started."""
        job = record.job
        # Files first: a job that starts or ends meanwhile is then known to the servers.
        staged: list[str] = []
        with suppress(FileNotFoundError):
            staged = [entry.name for entry in await self._fs.listdir(job.folder)]
        with suppress(JobNotFoundError):
            return await launcher.get_job_status(job.job_id)
        # An ApplicationMaster's first act is to write its history beside job.xml.
        has_run = any(name.startswith(job.job_id) for name in staged)
        if "job.xml" in staged and not (has_run or record.outcome):
            return None
        state = record.outcome or await self._outcome_from_files(job, staged)
        return JobStatus(id=job.job_id, state=state, is_retired=True)

    async def _outcome_from_files(self, job: StagedJob, staged: list[str]) -> RunState:
        """How a job ended that the servers have forgotten, and that no client saw end."""
        is_whole = await job.claim.outcome(self._fs) if job.claim else None
        if is_whole or "COMMIT_SUCCESS" in staged:
            return RunState.SUCCEEDED
        if is_whole is False or staged:
            return RunState.FAILED
        raise JobNotFoundError(
            f"The idempotency key {self._key!r} belongs to {job.job_id}, which the cluster has "
            f"forgotten and whose output is gone, so it may have succeeded. To run it again, "
            f"use another key or delete {self.folder}."
        )

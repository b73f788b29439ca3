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

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.errors import (
    Advice,
    FileSystemError,
    JobDefinitionError,
    JobNotFoundError,
    JobStateError,
    UnsupportedError,
)
from aioyarnmr.hdfs import FileSystem, escape_glob
from aioyarnmr.models.status import RunState
from aioyarnmr.runners.output import remove
from aioyarnmr.runners.protocol import Runner
from aioyarnmr.runners.running_job import RunningJob
from aioyarnmr.runners.staging import JobRecord

FORMAT_VERSION = 1

Fingerprint = Mapping[str, object]


class KeyTakenError(Exception):
    """Another process published the record that this one was about to."""


@dataclass(frozen=True)
class KeyUse:
    """One use of a key. `outcome` is set once some client has seen the job end."""

    number: int
    job: JobRecord
    fingerprint: Fingerprint
    outcome: RunState | None = None

    def check_same_job(self, key: str, fingerprint: Fingerprint) -> None:
        """Refuse a key that stands for some other job."""
        for part, ours in fingerprint.items():
            if (theirs := self.fingerprint.get(part)) != ours:
                raise JobDefinitionError(
                    f"The idempotency key {key!r} belongs to {self.job.job_id}, whose "
                    f"{part} is {theirs!r} and not {ours!r}.",
                    "Use another key.",
                )


def key_folder(store: str, key: str) -> str:
    """Where a key's records are."""
    return f"{store}/keys/{hashlib.sha256(key.encode(errors='surrogatepass')).hexdigest()}"


class Ledger:
    """The records of one key of one user."""

    def __init__(self, fs: FileSystem, runner: Runner, folder: str) -> None:
        self.folder = folder
        self._fs = fs
        self._runner = runner

    async def latest(self) -> KeyUse | None:
        """The use that decides what the key means now."""
        try:
            names = {entry.name for entry in await self._fs.listdir(self.folder)}
            if not (numbers := [int(name) for name in names if name.isdecimal()]):
                return None
            text = await self._fs.read_bytes(path := f"{self.folder}/{max(numbers)}")
        except FileNotFoundError:
            return None
        fields = json.loads(text)
        if fields["version"] > FORMAT_VERSION:
            raise UnsupportedError(f"A later aioyarnmr wrote {path}.", "Upgrade.")
        job = JobRecord.from_json(text)
        outcome = next((state for state in RunState if f"{job.job_id}.{state}" in names), None)
        return KeyUse(max(numbers), job, fields["fingerprint"], outcome)

    async def publish(self, job: JobRecord, fingerprint: Fingerprint, after: KeyUse | None) -> None:
        """Make `job` the key's job. Raises `KeyTakenError` if another process was first."""
        text = job.to_json(version=FORMAT_VERSION, fingerprint=fingerprint)
        number = after.number + 1 if after else 1
        await self._fs.mkdir(self.folder, permission=0o700)
        try:
            await self._fs.write_bytes(f"{self.folder}/{number}", text.encode())
        except FileExistsError:
            raise KeyTakenError from None

    async def names(self, job: JobRecord) -> bool:
        """Whether `job` is the key's job now."""
        use = await self.latest()
        return use is not None and use.job.job_id == job.job_id

    async def job_of(self, use: KeyUse, key: str) -> RunningJob | None:
        """The job that used the key, or `None` if it has yet to be started."""
        try:
            return await self._runner.recall(use.job, use.outcome)
        except JobNotFoundError as error:
            raise JobNotFoundError(
                f"The idempotency key {key!r} belongs to {use.job.job_id}, which the cluster has "
                "forgotten and whose output is gone, so it may have succeeded.",
                Advice("To run it again, use another key or call {cluster.forget_key()}."),
            ) from error

    async def forget(self) -> bool:
        """Delete the records, and say whether there were any. Raises if the job has not ended."""
        try:
            entries = await self._fs.listdir(self.folder)
        except FileNotFoundError:
            return False
        if use := await self.latest():
            with suppress(JobNotFoundError):
                job = await self._runner.recall(use.job, use.outcome)
                if not (job and (await job.get_status()).is_complete):
                    raise JobStateError(
                        f"The key belongs to {use.job.job_id}, which has not ended.",
                        "Wait for that job, or kill it.",
                    )
        # Only the records that were listed go, oldest first: a new submit may be adding one.
        numbers = sorted(int(entry.name) for entry in entries if entry.name.isdecimal())
        for number in numbers:
            await remove(self._fs, f"{self.folder}/{number}")
        for outcome in await self._fs.glob(f"{escape_glob(self.folder)}/job_*"):
            await remove(self._fs, outcome.path)
        with suppress(FileSystemError):
            await self._fs.delete(self.folder)
        return use is not None


async def expire_keys(fs: FileSystem, runner: Runner, store: str, before: float) -> None:
    """Forget the keys whose jobs have ended, and that were last written before a moment."""

    async def forget(folder: str) -> None:
        with suppress(JobStateError):
            await Ledger(fs, runner, folder).forget()

    folders = await fs.glob(f"{escape_glob(store)}/keys/*")
    await map_bounded(
        forget, [each.path for each in folders if each.modification_time / 1000 <= before]
    )

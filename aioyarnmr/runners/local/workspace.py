"""A job's folders on this machine, and its own copies of its cache files."""

import shutil
from pathlib import Path

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import FileSystemError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.runners.local.splits import SCHEME
from aioyarnmr.runners.local.worker.archives import protect
from aioyarnmr.runners.local.worker.spec import Legacy
from aioyarnmr.submission.cache_entries import read_cache
from aioyarnmr.submission.output import OutputClaim
from aioyarnmr.submission.staged_job import STAGED_JOB, StagedJob


class Workspace:
    """Everything but the logs is gone once the job has ended.

    Attributes:
        links: The names in each task's working directory, and what they point to.
        archives: Those that are still to be unpacked, and where to.
    """

    def __init__(self, root: str, conf: Configuration, fs: FileSystem) -> None:
        self.staged = StagedJob.from_json(conf[STAGED_JOB])
        self.scratch = f"{root}/scratch/{self.staged.job_id}"
        self.shuffle = f"{self.scratch}/shuffle"
        self.logs = f"{root}/logs/{self.staged.job_id}"
        claim = self.staged.claim
        self.output = _beside(claim, "new") if claim else f"{self.scratch}/output"
        put_back = [(_beside(claim, "previous"), claim.path)] if claim else []
        self.legacy = Legacy([self.output, root], put_back)
        self.links: dict[str, str] = {}
        self.archives: dict[str, str] = {}
        self._conf = conf
        self._fs = fs

    async def create_output(self) -> None:
        await self._fs.mkdir(f"{self.output}/_temporary")

    def create(self) -> None:
        """Make the other folders, and copies that keep tasks off the originals. Use a thread."""
        try:
            for folder in (self.shuffle, self.logs):
                Path(folder).mkdir(parents=True)
            for number, entry in enumerate(read_cache(self._conf)):
                source = Path(entry.uri.removeprefix(SCHEME))
                copy = Path(self.scratch, "cache", str(number), source.name)
                copy.parent.mkdir(parents=True)
                (shutil.copytree if source.is_dir() else shutil.copyfile)(source, copy)
                protect(str(copy))
                if entry.is_archive:
                    self.links[entry.link] = self.archives[str(copy)] = f"{copy}.unpacked"
                else:
                    self.links[entry.link] = str(copy)
        except OSError as error:
            raise FileSystemError(f"Cannot set up {self.staged.job_id}: {error}") from error

    def log_of(self, attempt_id: str) -> str:
        return f"{self.logs}/{attempt_id}"

    async def publish(self) -> None:
        """Give the output its name, unless something else has taken that meanwhile."""
        if claim := self.staged.claim:
            await self._fs.delete(f"{self.output}/_temporary", recursive=True)
            if self._conf.get_bool("mapreduce.fileoutputcommitter.marksuccessfuljobs", True):
                await self._fs.create(f"{self.output}/_SUCCESS", b"")
            await self._fs.rename(self.output, claim.path)

    async def clear(self, *, succeeded: bool) -> None:
        """Settles the job too, since it may end with nobody left to ask how it went."""
        await self.staged.settle(self._fs, succeeded=succeeded)
        for folder in (self.scratch, self.staged.folder):
            await self._fs.delete(folder, recursive=True, missing_ok=True)


def _beside(claim: OutputClaim, role: str) -> str:
    return claim._beside(role)

"""A job's hold on its output folder, from the first check until the job has ended.

Hadoop's own check is not atomic, so two jobs can pass it and mix their files. Here the folder is
made under a hidden name and renamed into place, which only one job can do. From then on it is
known by its inode, so that no other folder of that name is ever removed.
"""

import logging
import posixpath
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Self

from aioyarnmr.errors import FileSystemError, PathExistsError, PathPermissionError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.ids import JobID

OUTPUT = "mapreduce.output.fileoutputformat.outputdir"

logger = logging.getLogger(__name__)


async def check_output(
    fs: FileSystem, path: str, *, overwrite: bool, has_ended: Callable[[JobID], Awaitable[bool]]
) -> int | None:
    """Refuse an output that is in the way. Returns the inode of one that is to be replaced."""
    inode = await _inode(fs, path)
    if inode is None:
        return None
    if not overwrite:
        raise _exists(path)
    try:
        names = [entry.name for entry in await fs.listdir(f"{path}/_temporary")]
    except (FileNotFoundError, NotADirectoryError):
        return inode
    writer = next((JobID(name) for name in names if name.startswith("job_")), None)
    if writer and await has_ended(writer):
        return inode
    raise PathExistsError(
        f"{writer or 'Another job'} seems to be writing {path}, so it is not overwritten. "
        "Wait for that job or kill it; if it is gone, delete the folder."
    )


@dataclass(frozen=True)
class OutputClaim:
    """The steps on one job's output. Each is safe to repeat, and to run from several processes.

    Attributes:
        path: The output folder.
        job_id: The job that writes it.
        previous: The inode of the output that is being replaced.
        inode: The inode of the folder made for the job. A runner that renames the finished output
            into place needs none.
    """

    path: str
    job_id: JobID
    previous: int | None = None
    inode: int | None = None

    async def prepare(self, fs: FileSystem) -> Self:
        """Make the job's folder, under its hidden name."""
        try:
            # Hadoop removes _temporary at the end. Until then, this tells who is writing.
            await fs.mkdir(f"{self._beside('new')}/_temporary/{self.job_id}")
        except PermissionError as error:
            raise PathPermissionError(
                f"This user may not create the output {self.path}. Choose another. ({error})"
            ) from error
        return replace(self, inode=await _inode(fs, self._beside("new")))

    async def take(self, fs: FileSystem) -> None:
        """Move the old output aside, and the job's folder into place."""
        if self.previous is not None:
            aside = self._beside("previous")
            await _move(fs, self.path, aside, self.previous)
            # Only the job that holds the old output may go on, since only it can put that back.
            holds_it = await _inode(fs, aside) == self.previous
            if not holds_it and (self.inode is None or await _inode(fs, self.path) != self.inode):
                raise PathExistsError(
                    f"The output {self.path} has changed since it was checked, most likely because "
                    "another job is replacing it. Wait for that job, and submit again."
                )
        if self.inode is not None:
            try:
                await fs.rename(self._beside("new"), self.path)
            except (FileExistsError, FileNotFoundError):
                if await _inode(fs, self.path) != self.inode:
                    raise _exists(self.path) from None

    async def keep(self, fs: FileSystem) -> None:
        """The job succeeded: let go of the old output."""
        if self.previous is not None:
            await fs.delete(self._beside("previous"), recursive=True, missing_ok=True)

    async def release(self, fs: FileSystem) -> None:
        """The job did not succeed: remove its folder, and put the old output back."""
        # Where the user may not write, HDFS refuses to delete even what does not exist.
        if await fs.exists(self._beside("new")):
            await fs.delete(self._beside("new"), recursive=True, missing_ok=True)
        if self.inode is not None and await self.outcome(fs) is False:
            await _move(fs, self.path, self._beside("failed"), self.inode)
            await fs.delete(self._beside("failed"), recursive=True, missing_ok=True)
        if self.previous is not None:
            try:
                await fs.rename(self._beside("previous"), self.path)
            except FileNotFoundError:
                pass
            except FileExistsError:
                if await fs.exists(self._beside("previous")):
                    logger.warning(
                        "%s has been written since; its old content is kept in %s",
                        self.path,
                        self._beside("previous"),
                    )
        await self._remove_own_parents(fs)

    async def outcome(self, fs: FileSystem) -> bool | None:
        """Whether the job's folder holds a whole result. `None` if the folder is gone."""
        if await _inode(fs, self.path) == self.inode:
            return await fs.exists(f"{self.path}/_SUCCESS")
        return False if await fs.exists(self._beside("new")) else None

    async def _remove_own_parents(self, fs: FileSystem) -> None:
        """Remove the empty parents that were made with the job's folder."""
        if self.inode is None:
            return
        # HDFS numbers the folders of one mkdir in a row. Were that to change, they would only stay.
        with suppress(FileSystemError):
            for distance, parent in enumerate(PurePosixPath(self.path).parents, 1):
                if await _inode(fs, str(parent)) != self.inode - distance:
                    return
                await fs.delete(parent)

    def _beside(self, role: str) -> str:
        return posixpath.join(posixpath.dirname(self.path), f".{self.job_id}.{role}")


async def _inode(fs: FileSystem, path: str) -> int | None:
    try:
        return (await fs.stat(path)).file_id
    except FileNotFoundError:
        return None


async def _move(fs: FileSystem, source: str, target: str, inode: int) -> None:
    """Rename `source`, if it is still that inode."""
    if await _inode(fs, source) != inode:
        return
    try:
        await fs.rename(source, target)
    except (FileNotFoundError, FileExistsError):
        return  # another process has done this step
    # Another job may have put its folder there between the look and the move.
    if await _inode(fs, target) not in (inode, None):
        await fs.rename(target, source)


def _exists(path: str) -> PathExistsError:
    return PathExistsError(
        f"The output {path} already exists. Choose another, delete it, or pass overwrite=True."
    )

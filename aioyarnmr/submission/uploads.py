"""Large local files, uploaded once and found again by their content."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import anyio

from aioyarnmr.concurrency import Rollbacks, Shared
from aioyarnmr.errors import FileSystemError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.hdfs.paths import temporary_beside
from aioyarnmr.models.files import FileStatus

LARGE_FILE = 2**20


class Uploads:
    """The files under `<store>/uploads/<SHA-256>/`. None is ever replaced: jobs may be using it."""

    def __init__(self, fs: FileSystem, rollbacks: Rollbacks) -> None:
        self._fs = fs
        self._rollbacks = rollbacks
        self._under_way: WeakValueDictionary[object, Shared[str]] = WeakValueDictionary()

    async def share(self, file: FileStatus, name: str, store: str, replication: int) -> str:
        """The path of a copy of `file` called `name`. Concurrent submits share the work."""
        upload = Shared(partial(self._upload, Path(file.path), name, store, replication))
        return await self._under_way.setdefault((file, name, store), upload)()

    async def _upload(self, local: Path, name: str, store: str, replication: int) -> str:
        digest = await _digest(local)
        path = f"{store}/uploads/{digest}/{name}"
        if await self._fs.exists(path):
            return path
        await self._fs.mkdir(store, permission=0o700)
        unchecked = temporary_beside(f"{store}/uploads/{digest}")
        remove = partial(self._fs.delete, unchecked, missing_ok=True)
        # The target exists if another process won the race, with the same bytes.
        with suppress(FileExistsError):
            async with self._rollbacks.on_failure(f"remove {unchecked}", remove):
                await self._fs.create(unchecked, local, replication=replication)
                if await _digest(local) != digest:
                    raise FileSystemError(f"{local} changed during its upload. Submit again.")
                await self._fs.rename(unchecked, path)
        return path


async def _digest(local: Path) -> str:
    def read() -> str:
        with local.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    try:
        return await anyio.to_thread.run_sync(read, abandon_on_cancel=True)
    except OSError as error:
        raise FileSystemError(f"Cannot read {local}: {error.strerror}.") from error

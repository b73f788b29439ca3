"""Writing a result to the local file that the user named for it."""

from collections.abc import AsyncIterable

import anyio

from aioyarnmr.client.cluster import Cluster
from aioyarnmr.errors import InvalidPathError


async def write_local(name: str, content: bytes | AsyncIterable[bytes]) -> None:
    """Replace the file, as Hadoop does, but only once the whole content has come."""
    async with Cluster.local() as here:
        path = anyio.Path(await here.fs.resolve(name))
        if await path.exists() and not await path.is_file():
            raise InvalidPathError(f"{name} is a folder, a pipe or a device. Name a plain file.")
        await here.fs.write_bytes(str(await path.resolve()), content, overwrite=True)

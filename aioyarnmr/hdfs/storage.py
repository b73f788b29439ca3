"""The primitives that a file system provides, and what follows from them alone."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.errors import PathNotDirectoryError, PathNotFoundError
from aioyarnmr.models.files import BlockLocation, ContentSummary, FileStatus

T = TypeVar("T")

CHUNK = 1 << 20
PARALLEL = 8
ITEMS_PER_TURN = 1024  # how many things to handle before other tasks get the event loop

Chunks = AsyncGenerator[bytes, None]


@dataclass(frozen=True)
class Stream:
    """Content too large to hold. If it is `repeatable`, each `open` starts from the beginning."""

    open: Callable[[], Chunks]
    length: int | None = None
    repeatable: bool = True


class Storage(Protocol):
    """One file system. Paths are absolute and normalised; failures are `FileSystemError`s."""

    async def uri(self) -> str:
        """The scheme and authority, such as `hdfs://nn:8020`."""

    async def owns(self, scheme: str, authority: str) -> bool:
        """Whether a URI that starts so, in lower case, is on this file system."""

    async def working_directory(self) -> str:
        """Where relative paths start."""

    async def stat(self, path: str) -> FileStatus:
        """Describe one path."""

    async def listdir(self, path: str) -> list[FileStatus]:
        """A folder's entries in order of name, or a file alone."""

    async def mkdir(self, path: str, permission: int | None = None) -> None:
        """Make a folder and its parents, unless it exists."""

    async def rename(self, source: str, target: str, *, overwrite: bool = False) -> None:
        """Give `source` exactly the name `target`. `overwrite` lets a file replace a file."""

    async def delete(self, path: str, *, recursive: bool) -> bool:
        """Remove a path, and say whether it was there."""

    async def create(
        self,
        path: str,
        content: bytes | Stream,
        *,
        overwrite: bool,
        permission: int | None = None,
        replication: int | None = None,
    ) -> None:
        """Write a file in a folder that exists. A failure may leave it short."""

    async def read_bytes(self, path: str) -> bytes:
        """A whole file."""

    def read(self, file: FileStatus, offset: int = 0, length: int | None = None) -> Chunks:
        """Part of a file, in chunks that are never empty. The caller closes the generator."""

    async def get_block_locations(self, path: str) -> list[BlockLocation]:
        """Where a file's blocks are, or nothing if that is not known."""

    async def set_permission(self, path: str, permission: int) -> None:
        """Change the mode."""

    async def set_replicated(self, path: str) -> None:
        """Turn erasure coding off for new files in a folder."""

    async def content_summary(self, path: str) -> ContentSummary:
        """Totals for a path and all below it."""

    async def has_trash(self) -> bool:
        """Whether a trash is kept, and emptied in time."""

    async def get_trash_root(self, path: str) -> str:
        """The trash that `path` would go to."""


async def find(storage: Storage, path: str) -> FileStatus | None:
    """The status of `path`, if there is such a path."""
    try:
        return await storage.stat(path)
    except (PathNotFoundError, PathNotDirectoryError):
        return None


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """Each of `items`, with turns for other tasks in between."""
    for count, item in enumerate(items, 1):
        yield item
        if not count % ITEMS_PER_TURN:
            await asyncio.sleep(0)


async def walk(storage: Storage, path: str) -> AsyncGenerator[FileStatus, None]:
    """All that is below `path`, level by level, with several folders listed at once."""
    folders = deque([path])
    while folders:
        batch = [folders.popleft() for _ in range(min(PARALLEL, len(folders)))]
        for listing in await map_bounded(storage.listdir, batch):
            async for status in paced(listing):
                if status.is_dir:
                    folders.append(status.path)
                yield status


async def batched(pieces: AsyncIterable[bytes]) -> AsyncGenerator[list[bytes], None]:
    """Group small pieces by the chunk, since each write has a cost of its own."""
    held: list[bytes] = []
    size = count = 0
    async for piece in pieces:
        # The producer may reuse a mutable buffer. The view refuses what is not binary.
        held.append(piece if isinstance(piece, bytes) else bytes(memoryview(piece)))
        size += len(held[-1])
        count += 1
        if size >= CHUNK or len(held) >= 16 * ITEMS_PER_TURN:
            yield held
            held, size = [], 0
        if not count % ITEMS_PER_TURN:
            await asyncio.sleep(0)
    if size:
        yield held

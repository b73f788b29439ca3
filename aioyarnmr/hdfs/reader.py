"""An open file."""

import asyncio
from collections.abc import AsyncIterator
from typing import Self

from aioyarnmr.hdfs.storage import ITEMS_PER_TURN, Chunks
from aioyarnmr.models.files import FileStatus


class FileReader:
    """What `FileSystem.open` gives. `async for` yields chunks of bytes as they arrive.

    Attributes:
        status: The file as it was when it was opened.
    """

    def __init__(self, status: FileStatus, chunks: Chunks) -> None:
        self.status = status
        self._chunks = chunks
        self._buffer = bytearray()
        self._usable = True

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if chunk := self._take(len(self._buffer)) or await self._next_chunk():
            return chunk
        raise StopAsyncIteration

    async def read(self, size: int = -1) -> bytes:
        """The next `size` bytes, fewer only at the end; by default, all that is left."""
        while (size < 0 or len(self._buffer) < size) and await self._fill():
            pass
        return self._take(len(self._buffer) if size < 0 else size)

    async def readline(self) -> bytes:
        """The next line with its line feed, or `b""` at the end."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if not await self._fill():
                return self._take(searched)
        return self._take(end + 1)

    async def lines(self) -> AsyncIterator[bytes]:
        """Each remaining line, with its line feed."""
        count = 0
        while line := await self.readline():
            yield line
            count += 1
            if not count % ITEMS_PER_TURN:
                await asyncio.sleep(0)

    async def aclose(self) -> None:
        """Let go of the connection or file. Leaving `async with` does this."""
        self._usable = False
        self._buffer.clear()
        await self._chunks.aclose()

    async def _next_chunk(self) -> bytes:
        # A generator that was interrupted reports its end, which would pass for the file's.
        if not self._usable:
            raise ValueError(
                f"{self.status.path} is closed, or an earlier read failed, was cancelled or is "
                "still going on. Open it again."
            )
        self._usable = False
        chunk = await anext(self._chunks, b"")
        self._usable = True
        return chunk

    async def _fill(self) -> bool:
        chunk = await self._next_chunk()
        self._buffer += chunk
        return bool(chunk)

    def _take(self, size: int) -> bytes:
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

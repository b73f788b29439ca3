"""A child process that ends with the block that waits for it."""

import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import Process


@asynccontextmanager
async def open_child(command: Sequence[str], **options: Any) -> AsyncIterator[Process]:
    """Start a process, wait for it after the block, and kill it if the block is cut short."""
    async with await anyio.open_process(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        except BaseException:
            # After `task.cancel()`, anyio alone would wait for as long as the process runs.
            with suppress(ProcessLookupError):
                process.kill()
            raise

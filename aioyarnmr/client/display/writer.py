"""The thread that does all the writing, so that a blocked stream never holds the event loop."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

BACKLOG = 10_000
FLUSH_SECONDS = 1.0


class Writer:
    """Runs calls in order. One that fails, as on a closed pipe, is forgotten."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "aioyarnmr-display")
        self._room = threading.Semaphore(BACKLOG)

    def call(self, function: Callable[[], object]) -> None:
        """Run `function` soon, in the caller's context, which log filters may read."""
        with suppress(RuntimeError):  # the interpreter is shutting down
            self._thread.submit(contextvars.copy_context().run, function)

    def offer(self, function: Callable[[], object]) -> None:
        """Like `call`, but dropped if the stream has long been blocked."""
        if self._room.acquire(blocking=False):
            self.call(function)
            self.call(self._room.release)

    async def flush(self) -> None:
        """Give the calls so far a moment to end, so that they precede the caller's own output."""
        loop, flushed = asyncio.get_running_loop(), asyncio.Event()
        self.call(lambda: loop.call_soon_threadsafe(flushed.set))
        with suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                await flushed.wait()


def get_writer() -> Writer:
    """This process's writer. A forked child does not inherit its parent's thread."""
    return _writer_of(os.getpid())


@cache
def _writer_of(pid: int) -> Writer:
    return Writer()

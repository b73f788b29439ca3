"""Waiting for Hadoop's servers to catch up with one another."""

import time
from collections.abc import Awaitable, Iterator
from typing import TypeVar

import anyio

from aioyarnmr.errors import UnreachableError

T = TypeVar("T")


def pauses(seconds: float) -> Iterator[float]:
    """Growing pauses between tries, the last of which starts once `seconds` have passed."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while time.monotonic() < deadline:
        yield pause
        pause = min(pause * 1.5, 1.0)
    yield 0


async def within(seconds: float | None, server: str, answer: Awaitable[T]) -> T:
    """The answer, unless the server is too slow with it."""
    with anyio.move_on_after(seconds):
        return await answer
    raise UnreachableError(f"The {server} did not answer in {seconds} s.")

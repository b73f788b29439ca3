"""Tailing and following the logs of either runner."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable

from aioyarnmr.errors import LogNotFoundError
from aioyarnmr.models.ids import JobID, TaskAttemptID
from aioyarnmr.runners.reports import JobReports

FOLLOW_SECONDS = 0.5


async def read_tail(
    reports: JobReports, job_id: JobID, attempt_id: TaskAttemptID | None, name: str, size: int
) -> str:
    """The last `size` bytes of a log, as text."""
    if size <= 0:
        return ""
    async with reports.open_log(job_id, attempt_id, name, -size) as chunks:
        return b"".join([chunk async for chunk in chunks]).decode(errors="replace")


async def follow_log(
    reports: JobReports,
    job_id: JobID,
    attempt_id: TaskAttemptID | None,
    name: str,
    start: int,
    has_ended: Callable[[], Awaitable[bool]],
) -> AsyncGenerator[bytes]:
    """A log's bytes as they are written, until its writer `has_ended`. It need not have begun."""
    position, known_size = start, 0
    while True:
        is_last = await has_ended()
        try:
            sizes = {log.name: log.size for log in await reports.list_logs(job_id, attempt_id)}
            if name not in sizes:
                raise LogNotFoundError(f"{attempt_id or job_id} has no {name!r}: {list(sizes)}.")
            if position < 0 or sizes[name] < known_size:  # a new ApplicationMaster, a new log
                position = max(sizes[name] + position, 0) if position < 0 else 0
            known_size = sizes[name]
            if position < known_size:
                async with reports.open_log(job_id, attempt_id, name, position) as chunks:
                    async for chunk in chunks:
                        position += len(chunk)
                        yield chunk
        except LogNotFoundError:
            if is_last:
                raise
        if is_last:
            return
        await asyncio.sleep(FOLLOW_SECONDS)

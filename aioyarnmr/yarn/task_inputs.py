"""What each map read, from its log: Hadoop deletes a job's splits when the job ends."""

import re
from collections.abc import Iterable
from contextlib import suppress

import anyio

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.errors import AioYarnMRError
from aioyarnmr.models.files import FileRange
from aioyarnmr.models.ids import TaskID
from aioyarnmr.models.tasks import TaskReport
from aioyarnmr.runners.running_job import RunningJob

LOG_SECONDS = 5.0
LOG_BYTES = 4 << 20  # the split is named near the start

_SPLIT = re.compile(rb"MapTask: Processing split: (.*)\n")
_LAUNCH = re.compile(rb"CONTAINER_REMOTE_LAUNCH for container \S+ taskAttempt attempt(\S+_m_\d+)_")
_RANGE = re.compile(r"(.+?):(\d+)\+(\d+)(?:,|$|(?= ?Locations:|InputFormatClass:))")

Inputs = dict[TaskID, tuple[FileRange, ...]]


async def read_inputs(job: RunningJob, maps: list[TaskReport]) -> Inputs:
    """The inputs of those maps whose logs can be had. Each must have its attempts filled in."""
    started = [task for task in maps if any(each.container_id for each in task.attempts)]
    if not started:
        return {}
    root = (await job.fs.qualify("/")).removesuffix("/")
    if (await job.get_details()).is_uber:
        # The maps run one after another inside the ApplicationMaster, and share its log.
        log = await _read_log(job, None, splits=len(started)) or b""
        tasks = [TaskID(f"task{name.decode()}") for name in _LAUNCH.findall(log)]
        splits = (_parse(split, root) for split in _SPLIT.findall(log))
        return dict(zip(tasks, splits, strict=False))
    found: Inputs = {}
    are_logs_kept = True

    async def read(task: TaskReport) -> None:
        nonlocal are_logs_kept
        if are_logs_kept:
            log = await _read_log(job, task, splits=1)
            # A missing log is slow to find out about, so do not ask for thousands of them.
            are_logs_kept = log is not None or bool(found)
            if split := _SPLIT.search(log or b""):
                found[task.id] = _parse(split[1], root)

    await map_bounded(read, started)
    return found


def files_in(ranges: Iterable[FileRange]) -> tuple[FileRange, ...]:
    """A split's ranges without the empty ones, which stand between the files of a Python job."""
    return tuple(each for each in ranges if each.length)


async def _read_log(job: RunningJob, task: TaskReport | None, *, splits: int) -> bytes | None:
    """The start of a task's syslog, or of the ApplicationMaster's, until it has named `splits`."""
    attempt = None
    if task:
        placed = (each.id for each in task.attempts if each.container_id)
        attempt = task.successful_attempt or next(placed)
    with suppress(AioYarnMRError), anyio.move_on_after(LOG_SECONDS):
        log = b""
        async with job.open_log(attempt, "syslog") as chunks:
            async for chunk in chunks:
                log += chunk
                if len(log) > LOG_BYTES or len(_SPLIT.findall(log)) >= splits:
                    break
        return log
    return None


def _parse(split: bytes, root: str) -> tuple[FileRange, ...]:
    """`path:start+length`, or for combined files `Paths:` and several of those with no scheme."""
    text, ranges = split.decode(errors="replace").removeprefix("Paths:"), []
    position = 0
    while part := _RANGE.match(text, position):
        path = root + part[1] if part[1].startswith("/") else part[1]
        ranges.append(FileRange(path, int(part[2]), int(part[3])))
        position = part.end()
    return files_in(ranges)

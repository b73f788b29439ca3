"""`job -history`: a job's course, from its id or from its history file."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from aioyarnmr.cli.commands.local_file import write_local
from aioyarnmr.cli.output import plain, say, show
from aioyarnmr.client.cluster import Cluster
from aioyarnmr.errors import JobNotFoundError
from aioyarnmr.models.counters import Counters
from aioyarnmr.models.ids import JobID, TaskType
from aioyarnmr.models.status import JobStatus
from aioyarnmr.models.tasks import TaskAttempt, TaskReport, TaskState
from aioyarnmr.models.text import one_line, printable
from aioyarnmr.runners.history_file import HistoryFile

_Course = tuple[JobStatus, Counters, list[TaskReport]]
_TYPES = (TaskType.MAP, TaskType.REDUCE)


async def history(cluster: Cluster, args: Namespace) -> None:
    read = _from_file if args.job.endswith(".jhist") else _from_servers
    status, counters, tasks = await read(cluster, args.job)
    if args.json or args.format == "json":
        text = json.dumps({**plain(status), "counters": counters, "tasks": tasks}, default=plain)
    else:
        text = "\n".join(_report(status, counters, tasks, every_attempt=bool(args.all)))
    if args.outfile:
        await write_local(args.outfile, f"{printable(text)}\n".encode())
    else:
        show(text)


async def _from_servers(cluster: Cluster, job_id: str) -> _Course:
    job = await cluster.get_job(job_id)
    tasks = [task for kind in _TYPES for task in await job.get_task_reports(kind)]
    if not tasks and await job.is_complete() and not await job.get_history_url():
        say(f"{job.id} left no history, so its tasks and counters are not known.")
    return await job.get_status(), await job.get_counters(), tasks


async def _from_file(cluster: Cluster, path: str) -> _Course:
    if not (named := re.match(r"job_\d+_\d+", path.rpartition("/")[2])):
        raise JobNotFoundError(f"{path} is not named after its job. Give it its first name back.")
    file = await HistoryFile.read(cluster.fs, JobID(named[0]), path)
    tasks = [
        replace(
            task,
            attempts=tuple(await file.get_attempts(task.id)),
            counters=await file.get_task_counters(task.id),
        )
        for task in await file.get_tasks()
    ]
    return (await file.get_job()).status, await file.get_counters(), tasks


def _report(
    status: JobStatus, counters: Counters, tasks: list[TaskReport], *, every_attempt: bool
) -> Iterator[str]:
    yield f"Hadoop job: {status.id}"
    yield f"User: {status.user}"
    yield f"JobName: {status.name}"
    yield f"Queue: {status.queue}"
    yield f"Submitted At: {_moment(status.start_time)}"
    yield f"Finished At: {_moment(status.finish_time)}"
    yield f"Status: {status.state}"
    yield str(counters)
    attempts = [attempt for task in tasks for attempt in task.attempts]

    yield f"\n{'Kind':8}{'Tasks':>7}{'Successful':>12}{'Failed':>8}{'Killed':>8}  Mean, longest"
    for kind in _TYPES:
        own = [attempt for attempt in attempts if attempt.id.task_id.type is kind]
        states = [attempt.state for attempt in own]
        times = [_seconds(attempt) for attempt in own if attempt.state is TaskState.SUCCEEDED]
        yield (
            f"{kind.title():8}{sum(task.id.type is kind for task in tasks):7}{len(times):12}"
            f"{states.count(TaskState.FAILED):8}{states.count(TaskState.KILLED):8}"
            + (f"  {sum(times) / len(times):.1f} s, {max(times):.1f} s" if times else "")
        )
    listed = [each for each in attempts if every_attempt or each.state is not TaskState.SUCCEEDED]
    if listed:
        yield ""
    for attempt in listed:
        why = one_line(attempt.diagnostics, 200)
        yield f"{attempt.id}\t{attempt.state}\t{_seconds(attempt):.1f} s\t{attempt.node}\t{why}"


def _moment(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}" if time else ""


def _seconds(attempt: TaskAttempt) -> float:
    start, finish = attempt.start_time, attempt.finish_time
    return (finish - start).total_seconds() if start and finish else 0.0

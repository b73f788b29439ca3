"""Programs that mypy and pyright must accept, and mistakes that both must catch.

Nothing runs this. `scripts/check` has both check it, and an ignore that is not needed is an error.
"""
# pyright: reportUnnecessaryTypeIgnoreComment=error

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import assert_type

from aioyarnmr import (
    Cluster,
    Command,
    JarJob,
    JavaClass,
    Job,
    JobFailedError,
    JobPriority,
    RunState,
    Task,
    run_jobs,
)


def words(line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield word, 1


def tagged(line: str, *, task: Task) -> Iterator[tuple[str, str | None]]:
    yield line, task.input_file


def total(word: str, counts: Iterable[int], task: Task) -> list[tuple[str, int]]:
    task.count("Words")
    return [(word, sum(counts))]


def longer_than(size: int, line: str) -> list[tuple[str, None]]:
    return [(line, None)] * (len(line) > size)


def takes_four(a: str, b: str, c: str, d: str) -> None: ...


async def right(cluster: Cluster) -> None:
    job = Job(cluster, inputs=["/in", Path("more")], output="/out", mapper=words, reducer=total)
    job.name, job.priority = "count", JobPriority.HIGH
    Job(output=Path("/elsewhere")).output = Path("/and/again")
    job.conf = {"mapreduce.job.maps": 2}
    job.conf["mapreduce.task.timeout"] = 60_000
    await job.submit()
    assert_type(job.name, str)
    assert_type(job.num_reduce_tasks, int)
    print(job.id.application_id, job.output.rstrip("/"), await job.cluster.fs.listdir(job.output))
    again = await cluster.get_job(job.id)
    if await again.get_job_state() == RunState.FAILED:
        print(await again.diagnose())
    following = job.copy(inputs=[job.output], output="/next", mapper=partial(longer_than, 3))
    assert_type(following, Job)
    for mapper in (tagged, Command("cat"), JavaClass("a.B")):
        job.copy(mapper=mapper)
    driver = JarJob(cluster, jar="examples.jar", args=["pi", "2", "10"]).copy(main_class="Pi")
    assert_type(driver, JarJob)
    async for outcome in run_jobs([following, driver, Job(mapper=lambda line: [(line, 1)])]):
        if isinstance(outcome.error, JobFailedError):
            print(outcome.error.diagnosis.cause, outcome.error.advice.options)


async def wrong(job: Job) -> None:
    job.copy(otuput=3)  # type: ignore[call-arg]
    job.copy(output=3)  # type: ignore[arg-type]
    Job(mapper=takes_four)  # type: ignore[arg-type]
    Job(mapper="cat")  # type: ignore[arg-type]
    Job(num_reduce_tasks="2")  # type: ignore[arg-type]
    job.name = 3  # type: ignore[assignment]
    await job.cluster.get_job(3)  # type: ignore[arg-type]

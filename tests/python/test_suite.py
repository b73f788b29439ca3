"""One suite of jobs gives the same pairs on YARN, on the local runner and in plain Python."""

import asyncio
import uuid
from operator import itemgetter

import pytest

from aioyarnmr import Cluster, Job
from tests.python import suite

by_key = itemgetter(0)


@pytest.fixture(scope="module", params=["local", pytest.param("yarn", marks=pytest.mark.hadoop)])
def site(request, tmp_path_factory):
    if request.param == "local":
        return Cluster.local(), str(tmp_path_factory.mktemp("suite"))
    sandbox = request.getfixturevalue("sandbox")
    cluster = sandbox.connect(python=request.getfixturevalue("node_python"))
    return cluster, f"/user/{sandbox.user}/suite-{uuid.uuid4().hex[:8]}"


@pytest.fixture(scope="module")
async def finished(site):
    """The steps of each job, run a few at a time, or the error that stopped it."""
    cluster, root = site
    turns = asyncio.Semaphore(3)

    async def run(name):
        jobs = []
        async with turns:
            for number, step in enumerate(suite.JOBS[name]):
                inputs = [f"{root}/{path}" for path in step.get("inputs", [])] or [jobs[-1].output]
                job = Job(cluster, output=f"{root}/{name} {number}", **{**step, "inputs": inputs})
                await job.run()
                jobs.append(job)
        return jobs

    async with cluster:
        for name, content in suite.FILES.items():
            await cluster.fs.write_bytes(f"{root}/{name}", content)
        outcomes = await asyncio.gather(*map(run, suite.JOBS), return_exceptions=True)
        yield dict(zip(suite.JOBS, outcomes, strict=True))


def steps_of(finished, name):
    if isinstance(finished[name], Exception):
        raise finished[name]
    return finished[name]


@pytest.mark.parametrize("name", suite.JOBS)
async def test_a_job_gives_the_pairs_that_plain_python_does(finished, name):
    for job, wanted in zip(steps_of(finished, name), suite.expected()[name], strict=True):
        pairs = [pair async for pair in job.results()]
        if any(key is None for key, _ in wanted):
            assert pairs == wanted
        else:
            assert sorted(pairs, key=by_key) == sorted(wanted, key=by_key)


async def test_keys_reach_a_reducer_in_order_and_counters_are_summed(finished):
    word_count, _ = steps_of(finished, "top-k")
    words = [word async for word, _ in word_count.results()]
    assert words == sorted(words)
    assert (await word_count.get_counters())["Python"]["lines"] == len(suite.LINES)


async def test_each_reducer_gets_whole_groups(site, finished):
    [job] = steps_of(finished, "sessions")
    parts = [await site[0].fs.read_bytes(f"{job.output}/part-0000{n}") for n in (0, 1)]
    first, second = ({line.split(b"\t")[0] for line in part.splitlines()} for part in parts)
    assert first
    assert second
    assert not first & second


async def test_plain_text_is_written_byte_for_byte(site, finished):
    [job] = steps_of(finished, "filter")
    written = await site[0].fs.read_bytes(f"{job.output}/part-00000")
    assert written.decode() == "keep\ta\t\nkeep é\nkeep\t\tb\n"

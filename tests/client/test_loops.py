"""A `Cluster` in one event loop after another, in other threads, and after a fork."""

import asyncio
import os
import subprocess
import sys

import pytest

from aioyarnmr import Cluster, Command, Job, UnsupportedError

FORKING = """
import asyncio, os, sys
from aioyarnmr import Cluster, UnsupportedError

used, unused = Cluster.local(), Cluster.local()
asyncio.run(used.get_all_jobs())
if not os.fork():
    print(asyncio.run(unused.get_all_jobs()))
    try:
        asyncio.run(used.fs.exists("/"))
    except UnsupportedError as error:
        print(error)
    sys.exit()
os.wait()
"""


def use_in_one_loop_after_another(cluster, folder):
    async def contend():
        # More calls than there are slots, so that every lock is waited for in each loop.
        await asyncio.gather(*(cluster.fs.exists(f"{folder}/{number}") for number in range(20)))

    asyncio.run(cluster.fs.write_bytes(f"{folder}/in", b"line\n"))
    for number in range(2):
        asyncio.run(contend())
        job = Job(cluster, inputs=[f"{folder}/in"], output=f"{folder}/{number}", queue="parked")
        job.mapper = Command("sleep 600")
        asyncio.run(job.submit())
        asyncio.run(job.kill_job())
        assert asyncio.run(job.wait_for_completion()) is False
    assert [file.name for file in asyncio.run(cluster.fs.listdir(folder))] == ["in"]
    asyncio.run(cluster.aclose())


async def test_yarn_serves_one_loop_after_another(sandbox, folder):
    await asyncio.to_thread(use_in_one_loop_after_another, sandbox.connect(), folder)


async def test_this_machine_serves_one_loop_after_another(tmp_path):
    await asyncio.to_thread(use_in_one_loop_after_another, Cluster.local(), str(tmp_path))


async def test_another_thread_is_refused_at_once_and_does_no_harm(workspace):
    cluster, job = workspace.cluster, workspace.parked()
    await job.submit()
    calls = (job.get_status, job.wait_for_completion, job.kill_job, job.get_counters)
    for call in (*calls, cluster.get_all_jobs, cluster.fs.listdir, cluster.aclose):
        with pytest.raises(UnsupportedError, match="another thread"):
            await asyncio.to_thread(lambda call=call: asyncio.run(call()))
    assert not await job.is_complete()


def test_after_a_fork_only_an_unused_cluster_works(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", FORKING], env=environment, text=True)
    assert printed.startswith("[]\nThis Cluster was used before the process forked")

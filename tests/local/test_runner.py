"""How local jobs start and end, and that they leave nothing behind."""

import asyncio
import os
import signal
import sys
from pathlib import Path

import pytest

from aioyarnmr import (
    Cluster,
    ClusterClosedError,
    JobKilledError,
    JobNotFoundError,
    RunState,
    UnsupportedError,
)
from aioyarnmr.local.pool import CORES
from aioyarnmr.models.diagnosis import Cause
from tests.support.jobs import cancel, until

# It has no `if __name__` guard, and it closes nothing.
CLIENT = """
import asyncio, os, sys, time
from aioyarnmr import Cluster, Command, Job

command, output, ending = sys.argv[1:]
print("started")

async def main():
    job = Job(Cluster.local(), inputs=[__file__], output=output, mapper=Command(command),
              overwrite=True, conf={"mapreduce.job.maps": 1})
    await job.submit()
    if ending != "at once":
        await asyncio.to_thread(sys.stdin.readline)

if ending == "with the loop open":
    asyncio.new_event_loop().run_until_complete(main())
else:
    asyncio.run(main())
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux finds detached processes")


@on_linux
async def test_killing_a_job_ends_every_process_and_leaves_no_output(bench):
    job = bench.job(mapper=bench.hanging)
    await job.submit()
    pids = await bench.hanging_pids()
    assert await job.get_job_state() is RunState.RUNNING
    assert bench.alive(pids) == pids
    assert not bench.output.exists()

    await job.kill_job()
    assert await job.get_job_state() is RunState.KILLED
    assert bench.alive(pids) == bench.beside_output() == []
    assert [task.state for task in await job.get_task_reports("REDUCE")] == ["KILLED"]


@on_linux
async def test_closing_ends_the_jobs_wakes_waiters_and_puts_the_old_output_back(bench):
    (bench.output / "old").mkdir(parents=True)
    job = bench.job(mapper=bench.hanging, overwrite=True)
    waiter = asyncio.create_task(job.wait_for_completion())
    pids = await bench.hanging_pids()
    private = Path(job.conf["yarn.app.mapreduce.am.staging-dir"]).parent
    assert private.stat().st_mode & 0o777 == 0o700

    await bench.cluster.aclose()
    with pytest.raises(ClusterClosedError):
        await waiter
    assert bench.alive(pids) == []
    assert bench.beside_output() == ["out"]
    assert (bench.output / "old").exists()
    assert not private.exists()


@on_linux
async def test_a_task_that_succeeds_leaves_no_process_either(bench):
    await bench.run(mapper=bench.hanging.removesuffix("wait"))
    assert bench.alive(await bench.hanging_pids()) == []


@on_linux
@pytest.mark.parametrize("ending", ["SIGKILL", "at once", "in time", "with the loop open"])
async def test_nothing_outlives_the_client(bench, ending):
    temporary, script = bench.folder / "tmp", bench.folder / "client.py"
    temporary.mkdir()
    script.write_text(CLIENT)
    (bench.output / "old").mkdir(parents=True)
    client = await asyncio.create_subprocess_exec(
        *(sys.executable, "-u", script, bench.hanging, bench.output, ending),
        env={**os.environ, "TMPDIR": str(temporary)},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    pids = [] if ending == "at once" else await bench.hanging_pids()
    if ending == "SIGKILL":
        client.kill()
    printed, _ = await client.communicate(b"\n")
    assert printed == b"started\n"
    assert client.returncode == (-signal.SIGKILL if ending == "SIGKILL" else 0)

    await until(lambda: asyncio.to_thread(lambda: not bench.alive(pids)))
    assert list(temporary.iterdir()) == []
    assert bench.beside_output() == ["out"]
    assert (bench.output / "old").exists()


@pytest.mark.parametrize("turns", [0, 3, 10, 30, 100])
async def test_a_job_can_be_killed_at_any_moment(bench, turns):
    job = bench.job(mapper="sleep 600")
    await job.submit()
    for _ in range(turns):
        await asyncio.sleep(0)
    await job.kill_job()
    assert await job.get_job_state() is RunState.KILLED
    assert bench.beside_output() == []


async def test_cancelling_a_waiter_leaves_the_job_running(bench):
    job = bench.job(mapper=bench.hanging)
    waiter = asyncio.create_task(job.wait_for_completion())
    await bench.hanging_pids()
    await cancel(waiter)
    assert await job.get_job_state() is RunState.RUNNING
    with pytest.raises(UnsupportedError, match="priority"):
        await job.set_priority("HIGH")


async def test_a_killed_attempt_is_no_failure_and_is_run_again(bench):
    job = bench.job(mapper=f"if [[ $mapreduce_task_attempt_id = *_0 ]]; then {bench.hanging}; fi")
    await job.submit()
    await bench.hanging_pids()
    [task] = await job.get_task_reports("MAP")
    await job.kill_task(task.attempts[0].id)
    assert await job.wait_for_completion()
    [task] = await job.get_task_reports("MAP")
    assert [attempt.state for attempt in task.attempts] == ["KILLED", "SUCCEEDED"]


async def test_a_job_is_killed_when_its_lifetime_is_over(bench):
    with pytest.raises(JobKilledError) as raised:
        await bench.job(mapper="sleep 600", lifetime=0.2).run()
    assert raised.value.diagnosis.cause is Cause.LIFETIME


async def test_a_job_that_loses_the_race_for_its_output_fails_and_overwrites_nothing(bench):
    job = bench.job(mapper=f"mkdir {bench.output}")
    assert not await job.wait_for_completion()
    assert f"something else created the output {bench.output}" in str(await job.diagnose())
    assert bench.beside_output() == ["out"]
    assert list(bench.output.iterdir()) == []


async def test_an_output_below_a_file_is_refused(bench):
    (bench.folder / "file").touch()
    with pytest.raises(NotADirectoryError, match="file"):
        await bench.job(output=bench.folder / "file" / "out").submit()


async def test_progress_and_counters_are_seen_while_a_job_runs(bench):
    job = bench.job(reducer="echo reporter:counter:own,early,1 >&2; sleep 600")
    await job.submit()

    async def has_counted():
        return (await job.get_counters()).find_counter("own", "early")

    await until(has_counted)
    status = await job.get_status()
    assert (status.state, status.map_progress) == (RunState.RUNNING, 1)


async def test_all_jobs_together_run_as_many_tasks_as_there_are_cores(bench):
    running = bench.folder / "running"
    running.mkdir()
    # The first tasks wait until every core is taken, so one more would be seen.
    mapper = (
        f"cd {running}; touch $$; until [ -e ../full ] || [ $(ls | wc -l) -ge {CORES} ]; "
        "do sleep 0.02; done; sleep 0.2; ls | wc -l; touch ../full; rm $$"
    )
    async with Cluster.local() as other:
        jobs = [bench.job(mapper=mapper, output=bench.folder / f"out{n}") for n in range(CORES + 1)]
        jobs.append(bench.job(mapper=mapper, cluster=other))
        await asyncio.gather(*(job.run() for job in jobs))
    seen = [int(await bench.cluster.fs.read_bytes(f"{job.output}/part-00000")) for job in jobs]
    assert max(seen) == CORES


async def test_a_job_is_known_to_its_own_cluster_only(bench):
    job = bench.job(tags=["Nightly"])
    await job.run()
    assert await (await bench.cluster.get_job(job.id)).is_successful()
    assert [each.id for each in await bench.cluster.get_all_jobs(tags=["nightly"])] == [job.id]
    async with Cluster.local() as other:
        with pytest.raises(JobNotFoundError, match="only to the Cluster"):
            await other.get_job(job.id)


async def test_submits_with_one_key_run_once(bench):
    runs = bench.folder / "runs"
    jobs = [bench.job(mapper=f"echo run >> {runs}", idempotency_key="key") for _ in range(3)]
    for job in jobs:
        job.inputs = jobs[0].inputs
    await asyncio.gather(*(job.run() for job in jobs))
    assert len({job.id for job in jobs}) == 1
    assert runs.read_text() == "run\n"

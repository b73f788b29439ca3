"""The operator, the hook and the trigger, in a real Airflow and on a real Hadoop."""

import asyncio
import json
import os
import re
import signal
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from aioyarnmr.submission.idempotency import key_folder
from tests.support.jobs import COUNTS, until

MANUAL = Path(__file__).parents[2] / "docs/airflow.md"
TASKS = "org.apache.hadoop.mapreduce.JobCounter"


async def test_a_dag_succeeds_or_fails_with_the_diagnosis(airflow, cluster, workspace):
    printed = await airflow("dags", "test", "quick", "2025-01-31", code=1)
    states = dict(airflow.query("select task_id, state from task_instance"))
    assert states == {"count": "success", "broken": "failed", "command": "success"}, printed
    assert re.search(r"JobFailedError: job_\w+ FAILED: .*no such shop", printed)

    pushed = airflow.xcoms("count")
    job = await cluster.get_job(pushed["job_id"])
    assert {word: count async for word, count in job.results()} == COUNTS
    assert job.output.endswith("/count/2025-01-31")
    assert (pushed["return_value"], pushed["tracking_url"]) == (job.id, job.tracking_url)
    assert pushed["counters"][TASKS]["TOTAL_LAUNCHED_MAPS"] >= 1
    [part] = await cluster.fs.glob(f"{workspace.folder}/command/*/part-*")
    assert await cluster.fs.read_bytes(part.path) == b"it's; $HOME\t\n"

    store = (await cluster.get_staging_area_dir()).replace(".staging", ".aioyarnmr")
    records = [f"{key_folder(store, tag)}/1" for tag in job.status.tags]
    assert [await cluster.fs.exists(record) for record in records] == [False, False]


@pytest.mark.exhaustive
async def test_triggers_share_a_poller_and_connections_are_read(airflow, workspace):
    job = workspace.parked()
    await job.submit()
    connections = {
        "https://bob@127.0.0.1:8443/gateway/rm": "https://127.0.0.1:8443/gateway/rm as bob",
        '{"conn_type": "http", "host": "https://127.0.0.1", "port": 1}': "https://127.0.0.1:1 as",
        '{"conn_type": "http", "host": "127.0.0.1", "schema": "https"}': "https://127.0.0.1",
        'http://127.0.0.1:1?conf={"a":1}&timeout=5': "http://127.0.0.1:1 as",
        "http://127.0.0.1:1?tokn=hunter2": "The extra 'tokn'",
        "http://bob:hunter2@127.0.0.1:1?token=hunter2": "several ways",
    }
    script = Path(__file__).with_name("triggers.py")
    printed = await airflow(script, job.id, *connections, program="python")
    seen = json.loads(printed.splitlines()[-1])
    assert (seen["clusters"], seen["states"], seen["tested"][0]) == ([1, 0], ["KILLED"], True)
    assert seen["rate"] < 10  # a second; each poller alone makes up to five
    for said, expected in zip(seen["connections"], connections.values(), strict=True):
        assert expected in said
        assert "hunter2" not in said


@pytest.mark.exhaustive
async def test_the_manuals_dag_runs(airflow, cluster, folder):
    code = re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    (airflow.home / "dags/sales.py").write_text(code.replace("/data", folder))
    await cluster.fs.write_bytes(f"{folder}/sales/2025-01-31.csv", b"tea,250\ntea,300\n")
    await airflow("dags", "test", "sales", "2025-01-31")
    assert await cluster.fs.read_bytes(f"{folder}/totals/2025-01-31/part-00000") == b'"tea"\t550\n'


@pytest.mark.exhaustive
@pytest.mark.timeout(900)
async def test_a_daily_dag_lives_through_crashes_kills_and_clears(airflow, cluster, workspace):
    started = (await cluster.fs.stat(workspace.input)).modification_time / 1000

    async def jobs(task):
        found = await cluster.get_all_jobs(name=task)
        return [job for job in found if job.start_time.timestamp() > started][::-1]

    async def reaches(task, state, try_number=1):
        async def look():
            await asyncio.sleep(0.5)
            sql = "select state, try_number from task_instance where task_id = ?"
            return (state, try_number) in airflow.query(sql, task)

        await until(look, 400)

    async def states(task):
        return [str(job.status.state) for job in await jobs(task)]

    async def has(task, *wanted):
        async def look():
            await asyncio.sleep(0.5)
            return await states(task) == list(wanted)

        await until(look, 400)

    async def release(task):
        await (await jobs(task))[-1].move_to_queue("default")

    async def crashed():
        await has("crashed", "PREP")
        [(pid,)] = airflow.query("select pid from task_instance where task_id = 'crashed'")
        os.kill(pid, signal.SIGKILL)
        await reaches("crashed", "running", 2)
        await release("crashed")
        await reaches("crashed", "success", 2)
        assert await states("crashed") == ["SUCCEEDED"]
        [first] = await jobs("crashed")
        links = (await api.get(f"{instances}/crashed/links")).json()["extra_links"]
        assert first.id.application_id in links["Tracking page"]
        clear = {"dry_run": False, "only_failed": False, "task_ids": ["crashed"]}
        (await api.post("/clearTaskInstances", json=clear)).raise_for_status()
        await has("crashed", "SUCCEEDED", "PREP")
        await release("crashed")
        await reaches("crashed", "success", 3)

    async def killed(task, state):
        await has(task, "PREP")
        await reaches(task, state)
        await asyncio.sleep(5)  # for the triggerer to take it up
        (await api.patch(f"{instances}/{task}", json={"new_state": "failed"})).raise_for_status()
        await has(task, "KILLED")

    async def late(task):
        await reaches(task, "failed")
        await has(task, "KILLED")

    async def first_run():
        with suppress(httpx.TransportError, KeyError, IndexError):
            await asyncio.sleep(1)
            return (await api.get("/dagRuns")).json()["dag_runs"][0]["dag_run_id"]

    await airflow("dags", "reserialize")
    api = await asyncio.to_thread(
        httpx.AsyncClient, base_url=f"{airflow.url}/api/v2/dags/daily", timeout=120, trust_env=False
    )
    async with api:
        with airflow.running("api-server"):

            async def log_in():
                await asyncio.sleep(1)
                with suppress(httpx.TransportError):
                    return (await api.get(f"{airflow.url}/auth/token")).json()["access_token"]

            api.headers["Authorization"] = f"Bearer {await until(log_in, 400)}"
            try:
                with airflow.running("scheduler", "--skip-serve-logs"):
                    with airflow.running("triggerer", "--skip-serve-logs"):
                        instances = f"/dagRuns/{await until(first_run, 400)}/taskInstances"
                        await asyncio.gather(
                            crashed(),
                            killed("killed", "running"),
                            killed("deferred_killed", "deferred"),
                            late("late"),
                            late("deferred_late"),
                            reaches("deferred", "deferred"),
                        )
                    assert await states("deferred") == ["PREP"]  # a restart kills nothing
                    with airflow.running("triggerer", "--skip-serve-logs"):
                        await release("deferred")
                        await reaches("deferred", "success")
                    assert airflow.xcoms("deferred")["job_id"] == (await jobs("deferred"))[0].id
            finally:
                for (task,) in airflow.query("select distinct task_id from task_instance"):
                    for job in await jobs(task):
                        await job.kill_job()

"""Jobs, queues and nodes as a `Cluster` lists them, and steering jobs that wait."""

from datetime import UTC, datetime, timedelta

import pytest

from aioyarnmr import (
    Cause,
    Cluster,
    Command,
    ConfigurationError,
    Job,
    JobDefinitionError,
    JobKilledError,
    JobPriority,
    JobStateError,
    LogNotFoundError,
    QueueNotFoundError,
    RemoteError,
    RunState,
    SubmissionError,
    UnsupportedError,
)
from tests.support.jobs import until
from tests.support.tampering import Tampering


async def test_jobs_are_filtered_and_newest_first(workspace, sandbox):
    jobs = [workspace.parked(name=name, output=f"{workspace.output}-{name}") for name in "abc"]
    for job in jobs:
        await job.submit()
    await jobs[0].kill_job()

    async with Tampering() as transport, sandbox.connect(transport=transport) as client:

        async def names(**filters):
            found = await client.get_all_jobs(tags=workspace.tag.upper(), **filters)
            return "".join(job.name for job in found)

        assert await names() == "cba"
        assert transport.paths == ["/ws/v1/cluster/apps"]
        assert await names(limit=2) == "cb"
        assert await names(states="killed") == await names(name="a") == "a"
        assert await names(states=[RunState.PREP, RunState.FAILED]) == "cb"
        assert await names(queue="parked") == await names(queue="root.parked") == "cba"
        assert await names(queue="default") == await names(user=sandbox.other_user) == ""
        assert await names(started_after=jobs[2].start_time - timedelta(milliseconds=1)) == "c"
        assert await names(started_before=datetime(2001, 1, 1, tzinfo=UTC)) == ""
        statuses = await client.get_all_job_statuses(tags=[workspace.tag])
        assert [status.state for status in statuses] == ["PREP", "PREP", "KILLED"]
        with pytest.raises(ConfigurationError, match="PREP, RUNNING"):
            await names(states=["DONE"])


async def test_a_waiting_job_has_nothing_inside_and_says_why_it_waits(workspace):
    job = workspace.parked()
    with pytest.raises(JobStateError):
        await job.get_counters()
    await job.submit()
    assert await job.get_counters() == {}
    assert await job.get_task_reports("map") == await job.get_task_completion_events() == []
    assert (await job.is_uber(), await job.get_history_url(), await job.diagnose()) == (
        False,
        "",
        None,
    )
    assert job.scheduling_info
    with pytest.raises(LogNotFoundError, match="has not started"):
        await job.tail_log()


async def test_priority_queue_and_lifetime_change_after_submission(workspace):
    job = workspace.parked(mapper=Command("sleep 300"))
    await job.set_priority("low")
    await job.submit()
    assert await job.get_priority() is JobPriority.LOW
    await job.set_priority(1000)
    assert await job.get_priority() == 10  # the sandbox's cap

    with pytest.raises(RemoteError, match=r"'nowhere'.*root\.default"):
        await job.move_to_queue("nowhere")
    with pytest.raises(JobDefinitionError):
        await job.set_lifetime(float("nan"))
    resource_manager, application_id = job.cluster.resource_manager, job.id.application_id
    assert await resource_manager.get_expiry(application_id) is None
    await job.set_lifetime(3600)
    expiry = await resource_manager.get_expiry(application_id)
    assert abs(expiry - job.start_time - timedelta(hours=1)) < timedelta(seconds=1)

    await job.move_to_queue("default")
    assert (await job.get_status()).queue.endswith("default")
    await job.set_lifetime(1)
    with pytest.raises(JobKilledError, match="lifetime=") as raised:
        await job.run()
    assert raised.value.diagnosis.cause is Cause.LIFETIME


async def test_a_rejected_job_is_told_the_queues_that_exist(workspace):
    with pytest.raises(SubmissionError, match=r"queue= to one of: .*root\.default"):
        await workspace.parked(queue="nowhere").submit()
    (rejected,) = await workspace.cluster.get_all_jobs(tags=[workspace.tag])
    diagnosis = await rejected.diagnose()
    assert diagnosis.cause is Cause.REJECTED
    assert "queue=" in diagnosis.advice


async def test_queues_nodes_and_totals(cluster):
    paths = {"root.default", "root.parked", "root.narrow"}
    assert {queue.path for queue in await cluster.get_queues()} == paths
    assert {queue.path for queue in await cluster.get_root_queues()} == paths
    assert {queue.path for queue in await cluster.get_child_queues("root")} == paths
    default = await cluster.get_queue("default")
    assert (default.name, default.state, default.max_capacity) == ("default", "RUNNING", 1.0)
    with pytest.raises(QueueNotFoundError, match=r"root\.parked"):
        await cluster.get_queue("nowhere")
    assert "SUBMIT_APPLICATIONS" in (await cluster.get_queue_acls_for_current_user())[default.path]

    (node,) = await cluster.get_active_task_trackers()
    status = await cluster.get_cluster_status()
    assert (status.active_nodes, status.total_mb) == (1, node.used_mb + node.available_mb)


async def test_the_resource_manager_describes_and_resizes_nodes(cluster, sandbox):
    resource_manager = cluster.resource_manager
    info = await resource_manager.get_info()
    assert (info.hadoop_version, info.ha_state) == (sandbox.version, "ACTIVE")
    assert await resource_manager.get_nodes(["LOST"]) == []
    (node,) = await resource_manager.get_nodes()
    assert (await resource_manager.get_node(node.id)).http_address == node.http_address
    assert set((await resource_manager.get_application_statistics("no such type")).values()) == {0}

    totals = await resource_manager.get_metrics()
    size = {"memory_mb": totals.total_mb, "vcores": totals.total_vcores}

    async def has_grown():
        return (await resource_manager.get_metrics()).total_vcores == size["vcores"] + 1

    try:
        await resource_manager.update_node_resource(
            node.id, **size | {"vcores": size["vcores"] + 1}
        )
        await until(has_grown, 60)
    finally:
        await resource_manager.update_node_resource(node.id, **size)


async def test_the_local_runner_answers_too(tmp_path):
    async with Cluster.local() as cluster:
        await cluster.fs.write_bytes(tmp_path / "in.txt", b"line\n")
        mapper = Command("echo reporter:counter:g,n,2 >&2; echo note >&2; cat")
        job = Job(
            cluster,
            inputs=[tmp_path / "in.txt"],
            output=tmp_path / "out",
            mapper=mapper,
            conf={"mapreduce.job.maps": 1},
        )
        await job.run()

        assert [found.id for found in await cluster.get_all_jobs(states=["SUCCEEDED"])] == [job.id]
        assert await cluster.get_all_jobs(states=["RUNNING"]) == []
        assert (await cluster.get_cluster_status()).apps_completed == 1
        assert len(await cluster.get_active_task_trackers()) == 1
        assert list(await cluster.get_queue_acls_for_current_user()) == ["root.default"]

        (task,) = await job.get_task_reports("map")
        assert task.counters["g"]["n"] == (await job.get_counters())["g"]["n"] == 2
        first, *_ = await job.get_task_completion_events()
        assert first.attempt.id == task.successful_attempt
        async with job.open_log("stderr", first.attempt.id, follow=True) as chunks:
            assert [chunk async for chunk in chunks] == [b"note\n"]

        waiting = job.copy(mapper=Command("sleep 60"), output=tmp_path / "other")
        await waiting.submit()
        with pytest.raises(UnsupportedError):
            await waiting.move_to_queue("other")

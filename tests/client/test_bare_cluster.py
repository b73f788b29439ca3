"""A cluster whose history server is stopped, and whose nodes keep their logs to themselves."""

import pytest

from aioyarnmr import Command, JobFailedError
from aioyarnmr.concurrency import gather
from aioyarnmr.testing import Sandbox
from tests.support.jobs import Workspace
from tests.support.sandboxes import QUICK_CONTAINERS


@pytest.mark.hadoop
@pytest.mark.exhaustive
async def test_counters_logs_and_causes_need_neither_history_server_nor_aggregation():
    async with Sandbox(conf={**QUICK_CONTAINERS, "yarn.log-aggregation-enable": False}) as bare:
        await bare.stop_daemon("history")
        async with Workspace(bare.cluster, f"/user/{bare.user}/bare") as workspace:
            good = workspace.job(mapper=Command("echo a note >&2; cat"), max_map_attempts=2)
            bad = good.copy(mapper=Command("echo oops >&2; exit 3"), output=f"{good.output}2")
            await gather(good.run(), bad.wait_for_completion())

        async with bare.connect() as stranger:
            job = await stranger.get_job(good.id)
            assert (await job.get_counters()).find_counter("TaskCounter", "MAP_INPUT_RECORDS") == 2
            (task,) = await job.get_task_reports("map")
            assert "a note\n" in await job.tail_log("stderr", task.successful_attempt)
            with pytest.raises(JobFailedError, match="oops"):
                await (await stranger.get_job(bad.id)).run()

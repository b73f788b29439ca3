"""The JSON shapes of Hadoop 3.5's history server, and replies that are not Hadoop's."""

import pytest

from aioyarnmr import JobID, RemoteError, RunState, TaskID, TaskState
from aioyarnmr.yarn.job_api import JobApi

TASK = TaskID("task_1_0001_m_000000")


class Recorded(JobApi):
    def __init__(self, reply):
        super().__init__(JobID("job_1_0001"))
        self.reply = reply

    async def _get(self, part):
        return self.reply


async def test_text_that_became_a_number_is_text_again():
    counts = {"mapsTotal": 4, "mapsCompleted": 1, "reducesTotal": 0, "reducesCompleted": 0}
    job = {"state": "ERROR", "name": 1.5, "user": 42, "queue": True, "diagnostics": "", **counts}
    status = (await Recorded({"job": job}).get_job()).status
    assert (status.name, status.user, status.queue) == ("1.5", "42", "true")
    assert (status.state, status.map_progress, status.reduce_progress) == (RunState.FAILED, 0.25, 1)
    conf = await Recorded({"conf": {"property": {"name": "a.b", "value": False}}}).get_conf()
    assert conf["a.b"] == "false"


async def test_a_list_of_one_is_a_bare_object():
    group = {"counterGroupName": 123, "counter": {"name": True, "totalCounterValue": 7}}
    counters = await Recorded({"jobCounters": {"counterGroup": group}}).get_counters()
    assert counters == {"123": {"true": 7}}
    task = {"id": TASK, "state": "SUCCEEDED", "progress": 100, "successfulAttempt": TASK.attempt(0)}
    (report,) = await Recorded({"tasks": {"task": task}}).get_tasks()
    assert (report.state, report.progress) == (TaskState.SUCCEEDED, 1)


@pytest.mark.parametrize("nothing", [None, "", {}])
async def test_an_empty_list_has_many_spellings(nothing):
    assert await Recorded({"tasks": nothing}).get_tasks() == []
    assert await Recorded({"taskAttempts": nothing}).get_attempts(TASK) == []
    assert await Recorded({"jobCounters": nothing}).get_counters() == {}


@pytest.mark.parametrize("reply", [{}, {"job": []}, {"job": {"state": "DANCING"}}])
async def test_another_servers_reply_is_a_typed_error(reply):
    with pytest.raises(RemoteError, match="not as Hadoop writes it"):
        await Recorded(reply).get_job()

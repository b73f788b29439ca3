"""What is derived from a runner's primitives, on more tasks than the sandbox can run."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from aioyarnmr import JobID, JobStatus, RunState, TaskAttempt, TaskID, TaskReport, TaskState
from aioyarnmr.models.status import JobDetails
from aioyarnmr.recent import Recent
from aioyarnmr.runners.tasks import CompletionEvents

RUNNING = JobStatus(id=JobID("job_1_0001"), state=RunState.RUNNING)
ENDED = replace(RUNNING, state=RunState.SUCCEEDED)


class Tasks:
    """The primitives, over a table of attempts that the test edits."""

    def __init__(self):
        self.attempts = {}
        self.calls = Counter()

    def set(self, task, attempt, state, second=0):
        task_id = TaskID(f"task_1_0001_m_{task:06}")
        self.attempts.setdefault(task_id, {})[attempt] = TaskAttempt(
            id=task_id.attempt(attempt),
            state=TaskState(state),
            finish_time=datetime.fromtimestamp(second, UTC) if second else None,
        )

    async def get_details(self):
        attempts = [each for task in self.attempts.values() for each in task.values()]
        return JobDetails(ended_attempts=sum(each.state.is_final for each in attempts))

    async def get_tasks(self):
        self.calls["tasks"] += 1
        best = {
            task_id: max(attempts.values(), key=lambda each: (each.state == "SUCCEEDED", each.id))
            for task_id, attempts in self.attempts.items()
        }
        return [
            TaskReport(id=task_id, state=each.state, finish_time=each.finish_time)
            for task_id, each in best.items()
        ]

    async def get_attempts(self, task_id):
        self.calls["attempts"] += 1
        return list(self.attempts[task_id].values())


async def test_an_ending_that_is_noticed_late_gets_a_new_number():
    tasks = Tasks()
    events = CompletionEvents(tasks)

    async def endings(status):
        return [event.attempt.id[-3:] for event in await events.get(status, 0, 10)]

    tasks.set(0, 0, "RUNNING")
    tasks.set(1, 0, "RUNNING")  # which loses a race, and is killed after its task has ended
    tasks.set(1, 1, "SUCCEEDED", 20)
    assert await endings(RUNNING) == ["1_1"]
    tasks.set(0, 0, "FAILED", 10)
    tasks.set(0, 1, "RUNNING")
    tasks.set(1, 0, "KILLED", 21)
    assert await endings(RUNNING) == ["1_1", "0_0", "1_0"]

    tasks.calls.clear()
    assert await endings(RUNNING) == ["1_1", "0_0", "1_0"]
    assert not tasks.calls
    tasks.set(0, 1, "SUCCEEDED", 30)
    assert await endings(ENDED) == ["1_1", "0_0", "1_0", "0_1"]


async def test_paging_through_ten_thousand_events_looks_at_each_task_once():
    tasks = Tasks()
    for task in range(10_000):
        tasks.set(task, 0, "SUCCEEDED", 1 + task)
    events = CompletionEvents(tasks)
    pages = [await events.get(ENDED, start, 10) for start in range(0, 10_020, 10)]
    assert [event.event_id for page in pages for event in page] == list(range(10_000))
    assert tasks.calls == {"tasks": 1, "attempts": 10_000}


def test_what_is_remembered_is_bounded_by_weight():
    recent = Recent(10)
    for key, weight in [("a", 4), ("b", 4), ("a", 5), ("c", 4)]:
        recent.put(key, weight, weight)
    assert [recent.get(key) for key in "abc"] == [5, None, 4]

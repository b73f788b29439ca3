"""Cut each user's clicks into sessions, then rank the users, in two chained jobs."""

import asyncio
import heapq
import json
import tempfile

from aioyarnmr import Cluster, Job, Task

CLICKS = [("alice", 4000), ("bob", 20), ("alice", 10), ("alice", 70), (None, 5), ("bob", 30)]


def by_time(click, task: Task):
    if click["user"] is None:
        task.count("Anonymous clicks")
    else:
        yield (click["user"], click["at"]), click["at"]


def count_sessions(user, times):
    sessions, last = 0, None
    for at in times:  # in order, because of secondary_sort
        sessions += last is None or at - last > 1800
        last = at
    yield user, sessions


def rank(user, sessions):
    yield "top", (sessions, user)


def top_ten(key, entries):
    for entry in heapq.nlargest(10, entries):
        yield key, entry


async def main(folder):
    async with Cluster.local() as cluster:
        lines = "".join(json.dumps({"user": user, "at": at}) + "\n" for user, at in CLICKS)
        await cluster.fs.write_bytes(f"{folder}/clicks.jsonl", lines.encode())

        sessions = Job(
            cluster,
            inputs=[f"{folder}/clicks.jsonl"],
            output=f"{folder}/sessions",
            read_as="json",
            mapper=by_time,
            reducer=count_sessions,
            secondary_sort=True,
        )
        await sessions.run()
        print(dict((await sessions.get_counters())["Python"]))  # {'Anonymous clicks': 1}

        ranking = Job(
            cluster,
            inputs=[sessions.output],
            output=f"{folder}/ranking",
            read_as="pairs",
            mapper=rank,
            combiner=top_ten,
            reducer=top_ten,
        )
        await ranking.run()
        print([entry async for _, entry in ranking.results()])  # [[2, 'alice'], [1, 'bob']]


with tempfile.TemporaryDirectory() as scratch:
    asyncio.run(main(scratch))

"""Look inside a job: its counters, its tasks and a log."""

import asyncio
import tempfile

from aioyarnmr import Cluster, Job, Task, TaskType


def lengths(line, task: Task):
    if not line:
        task.count("Blank lines", group="Quality")
        print("skipped a blank line")
    else:
        yield line, len(line)


async def main(folder):
    async with Cluster.local() as cluster:
        await cluster.fs.write_bytes(f"{folder}/in.txt", b"rain\n\nwind\n")
        job = Job(cluster, inputs=[f"{folder}/in.txt"], output=f"{folder}/out", mapper=lengths)
        await job.run()

        counters = await job.get_counters()
        print(counters["Quality"]["Blank lines"], "blank of", end=" ")
        print(counters.find_counter("TaskCounter", "MAP_INPUT_RECORDS"))

        for task in await job.get_task_reports(TaskType.MAP):
            print(task.state, await job.tail_log("stderr", task.successful_attempt), end="")


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))

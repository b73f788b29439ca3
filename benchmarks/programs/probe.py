"""Does one large thing, and reports its time and the event loop's longest stall."""

import asyncio
import gc
import json
import sys
import time
from operator import sub

from aioyarnmr import Cluster, Command, Job, TaskType


async def submit(cluster, source, output):
    job = Job(cluster, inputs=[source], output=output, mapper=Command("cat"), queue="parked")
    await job.submit()
    return int(job.conf["mapreduce.job.maps"])


async def reports(cluster, job_id, details):
    job = await cluster.get_job(job_id)
    return len(await job.get_task_reports(TaskType.MAP, details=details == "True"))


async def upload(cluster, source, target):
    await cluster.fs.upload(source, target)
    return (await cluster.fs.stat(target)).length


async def download(cluster, source, target):
    copied = []
    await cluster.fs.download(source, target, progress=lambda done, _: copied.append(done))
    return copied[-1]


async def log(cluster, job_id, name):
    async with (await cluster.get_job(job_id)).open_log(name) as chunks:
        return sum([len(chunk) async for chunk in chunks])


async def main(name, *arguments):
    stall, moments = 0.0, []  # of each garbage collection's start and end

    async def tick():
        nonlocal stall
        while True:
            before = time.perf_counter()
            await asyncio.sleep(0.002)
            stall = max(stall, time.perf_counter() - before - 0.002)

    async with Cluster() as cluster:
        await asyncio.gather(cluster.fs.stat("/"), cluster.get_cluster_status())
        gc.callbacks.append(lambda *_: moments.append(time.perf_counter()))
        ticking, started = asyncio.create_task(tick()), time.perf_counter()
        size = await globals()[name](cluster, *arguments)
        figures = {"seconds": time.perf_counter() - started, "size": size}
        await asyncio.sleep(0.01)
        ticking.cancel()
        gc.callbacks.clear()
        collection = max(map(sub, moments[1::2], moments[::2]), default=0)
        print(json.dumps({**figures, "stall": stall, "collection": collection}), flush=True)
        sys.stdin.read()


asyncio.run(main(*sys.argv[1:]))

"""Run the `pi` of Hadoop's examples jar, whose path is the argument."""

import asyncio
import sys

from aioyarnmr import Cluster, JarJob


async def main(jar):
    async with Cluster() as cluster:
        job = JarJob(cluster, jar=jar, args=["pi", "1", "100"])
        await job.run()
        print((await job.get_stdout()).splitlines()[-1])
        for child in await job.get_child_jobs():
            print(child.name, await child.get_job_state())


asyncio.run(main(sys.argv[1]))

"""Arguments: yarn or local, a job of work.py, the input and the output."""

import asyncio
import sys

from work import JOBS

from aioyarnmr import Cluster, Job


async def main(runner, name, source, output):
    async with Cluster.local() if runner == "local" else Cluster() as cluster:
        await Job(cluster, inputs=[source], output=output, **JOBS[name]).run()


asyncio.run(main(*sys.argv[1:]))

"""Arguments: yarn or local, a job of work.py, the input, the output, and any key=value."""

import asyncio
import sys

from work import JOBS

from aioyarnmr import Cluster, Job


async def main(runner, name, source, output, *settings):
    conf = dict(setting.split("=") for setting in settings)
    async with Cluster.local() if runner == "local" else Cluster() as cluster:
        await Job(cluster, inputs=[source], output=output, conf=conf, **JOBS[name]).run()


asyncio.run(main(*sys.argv[1:]))

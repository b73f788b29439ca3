"""Catch a job's failure, and read its cause."""

import asyncio
import tempfile

from aioyarnmr import Cause, Cluster, Job, JobFailedError


def price(line):
    item, cents = line.split(",")
    yield item, int(cents)


async def main(folder):
    async with Cluster.local() as cluster:
        await cluster.fs.write_bytes(f"{folder}/prices.csv", b"tea,250\ncake,free\n")
        job = Job(cluster, inputs=[f"{folder}/prices.csv"], output=f"{folder}/out", mapper=price)
        try:
            await job.run()
        except JobFailedError as error:
            print(error)
            assert error.diagnosis.cause is Cause.PYTHON_EXCEPTION


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))

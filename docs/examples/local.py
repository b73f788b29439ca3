import asyncio

from aioyarnmr import Cluster, Job


def words(line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


async def main():
    async with Cluster.local() as cluster:
        await cluster.fs.write_bytes("hamlet.txt", b"to be or not to be\n")
        job = Job(cluster, inputs=["hamlet.txt"], output="counts", mapper=words, reducer=total)
        await job.run()
        print({word: count async for word, count in job.results()})


asyncio.run(main())

"""Count the words of Python's language reference, on real Hadoop if this machine can run it."""

import asyncio
import os
import re
import shutil
import tempfile
import uuid
from collections import Counter
from contextlib import chdir
from pydoc_data.topics import topics

from aioyarnmr import Cluster, Job
from aioyarnmr.testing import Sandbox


def words(line):
    for word in re.findall(r"[a-z]+", line.lower()):
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


async def count_words(cluster):
    folder = f"word-count-{uuid.uuid4().hex}"
    await cluster.fs.write_bytes(f"{folder}/book.txt", "\n".join(topics.values()).encode())

    job = Job(
        cluster,
        name="word count",
        inputs=[f"{folder}/book.txt"],
        output=f"{folder}/counts",
        mapper=words,
        combiner=total,
        reducer=total,
    )
    await job.run()

    counts = Counter({word: count async for word, count in job.results()})
    for word, count in counts.most_common(10):
        print(f"{count:6} {word}")
    await cluster.fs.delete(folder, recursive=True)


async def main():
    if os.environ.get("AIOYARNMR_URL"):
        async with Cluster() as cluster:
            await count_words(cluster)
    elif shutil.which("java") and shutil.which("mvn"):
        print("Starting a throw-away Hadoop ...")
        async with Sandbox() as sandbox:
            await count_words(sandbox.cluster)
    else:
        print("Real Hadoop needs Java and Maven, so this runs on the local runner.")
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            async with Cluster.local() as cluster:
                await count_words(cluster)


if __name__ == "__main__":
    asyncio.run(main())

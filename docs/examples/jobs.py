"""A Java job, a gate on its counters, and a shell command on its output."""

import asyncio
import sys

from aioyarnmr import Cluster, Command, JavaClass, Job

WORD_COUNT = "org.apache.hadoop.examples.WordCount$"


async def main(examples_jar, folder):
    async with Cluster() as cluster:
        await cluster.fs.write_bytes(f"{folder}/text", b"to be or not to be\n")

        count = Job(
            cluster,
            inputs=[f"{folder}/text"],
            output=f"{folder}/counts",
            jar=examples_jar,
            mapper=JavaClass(WORD_COUNT + "TokenizerMapper"),
            reducer=JavaClass(WORD_COUNT + "IntSumReducer"),
            output_key_class="Text",
            output_value_class="IntWritable",
        )
        await count.run()
        counters = await count.get_counters()
        if counters.find_counter("TaskCounter", "REDUCE_OUTPUT_RECORDS") == 0:
            return

        repeated = Job(
            cluster,
            inputs=[count.output],
            output=f"{folder}/repeated",
            mapper=Command("awk '$2 > 1'"),
            num_reduce_tasks=0,
        )
        await repeated.run()
        print(sorted([pair async for pair in repeated.results()]))  # [('be', '2'), ('to', '2')]


asyncio.run(main(*sys.argv[1:]))

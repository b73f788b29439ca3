"""Hadoop's word count. Arguments: its jar, a queue, the input, the output and how many jobs."""

import asyncio
import json
import sys
import time

from aioyarnmr import Cluster, JavaClass, Job

EXAMPLE = "org.apache.hadoop.examples.WordCount$"


async def main(jar, queue, source, output, count="1"):
    async with Cluster() as cluster:
        started = time.perf_counter()
        jobs = [
            Job(
                cluster,
                jar=jar,
                queue=queue,
                inputs=[source],
                output=f"{output}/{number}" if count != "1" else output,
                mapper=JavaClass(EXAMPLE + "TokenizerMapper"),
                combiner=JavaClass(EXAMPLE + "IntSumReducer"),
                reducer=JavaClass(EXAMPLE + "IntSumReducer"),
                num_reduce_tasks=1,
                output_key_class="Text",
                output_value_class="IntWritable",
            )
            for number in range(int(count))
        ]
        await asyncio.gather(*(job.submit() for job in jobs))
        print(json.dumps({"seconds": time.perf_counter() - started}), flush=True)
        sys.exit(not all(await asyncio.gather(*(job.wait_for_completion() for job in jobs))))


asyncio.run(main(*sys.argv[1:]))

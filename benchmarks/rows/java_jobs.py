"""Hadoop's own word count, beside `hadoop jar`."""

from dataclasses import replace

from benchmarks.bench import COMMAND, python
from benchmarks.sides import OUR_SETTINGS, job_side, tiny_input


async def measure(bench):
    source, jar = await tiny_input(bench), bench.sandbox.examples_jar

    def ours(output, queue="default"):
        return python("java_job.py", jar, queue, source, output)

    def driver(program, *options):
        return lambda output: [program, "jar", jar, "wordcount", *options, source, output]

    def accepted(pattern, command):
        async def side():
            sample = await bench.run_until(pattern, *command(bench.new_path()))
            return replace(sample, output=await bench.kill_parked())

        return side

    parked = driver(bench.hadoop, "-Dmapreduce.job.queuename=parked")
    async for row in bench.race(
        "New process to job accepted",
        accepted("seconds", lambda output: ours(output, "parked")),
        {"`hadoop jar`": (accepted("Submitted application", parked), 4)},
        turns=3,
    ):
        yield row

    stock = job_side(bench, driver(bench.hadoop))
    tuned = job_side(bench, driver(bench.hadoop, *OUR_SETTINGS))
    async for row in bench.race(
        "Tiny Java job, start to result",
        job_side(bench, ours),
        {"`hadoop jar`": (stock, 3.5), "`hadoop jar` with our settings": (tuned, 1.3)},
    ):
        yield row

    async for row in bench.race(
        "The same driver through `aioyarnmr jar`",
        job_side(bench, driver(COMMAND)),
        {"`hadoop jar`": (stock, None)},
    ):
        yield row

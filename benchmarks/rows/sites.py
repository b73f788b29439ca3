"""The tiny jobs again, on site files in the style of each cluster manager."""

from benchmarks.bench import python
from benchmarks.sides import job_side, python_side, spark_side, tiny_input

SITES = {"ambari": "Ambari", "cloudera": "Cloudera Manager"}


async def measure(bench):
    source, jar = await tiny_input(bench), bench.sandbox.examples_jar
    driver = [bench.hadoop, "jar", jar, "wordcount", "-Dmapreduce.job.reduces=1", source]
    async for row in bench.race(
        f"Tiny Java job, on settings like {SITES[bench.site]}'s",
        job_side(bench, lambda output: python("java_job.py", jar, "default", source, output)),
        {"`hadoop jar`": (job_side(bench, lambda output: [*driver, output]), 3)},
    ):
        yield row
    async for row in bench.race(
        f"Tiny Python job, on settings like {SITES[bench.site]}'s",
        python_side(bench, "combined", source),
        {"PySpark": (spark_side(bench, "words", source), 4)},
    ):
        yield row

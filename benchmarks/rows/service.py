"""Hundreds of jobs from one process, held in a queue that has no room."""

from aioyarnmr import Job
from benchmarks.bench import Sample, python
from benchmarks.programs.work import total, words
from benchmarks.sides import many_at_once, tiny_input

SUBMITS = 200


async def measure(bench):
    source, jar = await tiny_input(bench), bench.sandbox.examples_jar

    def submit(count):
        return bench.ask(*python("java_job.py", jar, "parked", source, bench.new_path(), count))

    def side(submit_all):
        async def run():
            figures = await submit_all()
            return Sample(figures["seconds"], await bench.kill_parked(), figures["megabytes"])

        return run

    javas = side(lambda: many_at_once(bench, "submit", source, bench.new_path(), SUBMITS))
    async for row in bench.race(
        f"Submit {SUBMITS} jobs", side(lambda: submit(SUBMITS)), {"Java on 6 threads": (javas, 4)}
    ):
        yield row

    for count in (100, 600, 1000):
        await submit(count - len(await bench.cluster.get_all_jobs(states=["PREP"])))
        seen = await bench.ask(*python("wait_for_jobs.py", bench.sandbox.url))
        yield {
            "Jobs waited for": f"{seen['jobs']:,}",
            "Requests a second": f"{seen['requests_a_second']:.1f}",
            "One round": f"{seen['round_seconds'] * 1000:.0f} ms",
            "yarn-api-client's round": f"{seen['peer_round_seconds'] * 1000:,.0f} ms",
            "Notice of an end (median, worst)": f"{seen['lag']:.2f} s, {seen['worst_lag']:.2f} s",
            "Memory": f"{seen['megabytes']:.0f} MB",
        }
    await bench.kill_parked()
    yield await _count_requests(bench, source)


async def _count_requests(bench, source):
    """Of a second job, since the first also finds the user's staging folder."""
    sandbox, sent = bench.sandbox, []
    async with sandbox.connect(on_request=sent.append) as cluster:
        for _ in range(2):
            sent.clear()
            settings = {"inputs": [source], "output": bench.new_path(), "queue": "parked"}
            await Job(cluster, mapper=words, reducer=total, **settings).submit()
    await bench.kill_parked()
    to_rm, to_name_node = (
        sum(event.url.startswith(url) for event in sent)
        for url in (sandbox.url, sandbox.webhdfs_url)
    )
    return {
        "Requests": "To submit a Python job that reads a folder of one file",
        "ResourceManager": to_rm,
        "NameNode": to_name_node,
        "DataNodes": len(sent) - to_rm - to_name_node,
    }

"""Each large thing at one size and at ten times that size."""

import asyncio
import os
from contextlib import suppress

import psutil

from aioyarnmr import Command, Job, TaskType
from benchmarks import texts
from benchmarks.bench import python
from benchmarks.sides import many_at_once, tiny_input


async def measure(bench):
    for check in (_transfers, _logs, _task_reports, _input_files, _task_memory):
        async for row in check(bench):
            yield row


async def _probe(bench, work, size, *arguments):
    seen = await bench.ask(*python("probe.py", *arguments))
    if seen["size"] != size:
        raise SystemExit(f"{work}: expected {size}, and found {seen['size']}")
    return {
        "Work": work,
        "Time": f"{seen['seconds']:.3g} s",
        "Memory": f"{seen['megabytes']:.0f} MB",
        "Longest stall of the loop": f"{seen['stall'] * 1000:.0f} ms",
        "Longest garbage collection": f"{seen['collection'] * 1000:.0f} ms",
    }


async def _transfers(bench):
    for megabytes in (200, 2000):
        local, remote, size = bench.new_local_path(), bench.new_path(), megabytes * 10**6
        local.touch()
        os.truncate(local, size)
        yield await _probe(bench, f"Upload {megabytes:,} MB", size, "upload", local, remote)
        local.unlink()
        yield await _probe(bench, f"Download {megabytes:,} MB", size, "download", remote, local)
        local.unlink()
        await bench.cluster.fs.delete(remote)


async def _logs(bench):
    sizes = (100, 1000)
    writes = [f'yes a line | head -c {size}000000 >"${{LOG_DIRS%%,*}}/{size}"' for size in sizes]
    job = Job(
        bench.cluster,
        inputs=[await tiny_input(bench)],
        output=bench.new_path(),
        mapper=Command("; ".join(writes)),
        conf={"mapreduce.job.maps": 1},
    )
    await job.run()
    application = job.id.application_id
    report = bench.cluster.resource_manager.get_application
    async with asyncio.timeout(600):
        while (await report(application)).log_aggregation_status != "SUCCEEDED":  # noqa: ASYNC110
            await asyncio.sleep(0.5)
    for size in sizes:
        yield await _probe(bench, f"Read a log of {size:,} MB", size * 10**6, "log", job.id, size)


async def _task_reports(bench):
    """The job has a map for each line, and lets one of them run."""
    for count in (1000, 10_000):
        source = bench.new_path()
        await bench.cluster.fs.write_bytes(source, b"line\n" * count)
        job = Job(
            bench.cluster,
            inputs=[source],
            output=bench.new_path(),
            input_format_class="NLineInputFormat",
            mapper=Command("sleep 3600"),
            conf={"mapreduce.job.running.map.limit": 1, "mapreduce.task.timeout": 0},
        )
        await job.submit()
        async with asyncio.timeout(600):
            while len(await job.get_task_reports(TaskType.MAP, details=False)) < count:  # noqa: ASYNC110
                await asyncio.sleep(1)
        for details, words in ((False, ""), (True, ", with attempts and counters")):
            work = f"Reports of {count:,} tasks{words}"
            yield await _probe(bench, work, count, "reports", job.id, details)
        await job.kill_job()
        await bench.idle()


async def _input_files(bench):
    for count in (10_000, 100_000):
        source = bench.new_path()
        await many_at_once(bench, "write", source, count)
        work = f"Submit with {count:,} input files"
        yield await _probe(bench, work, count, "submit", source, bench.new_path())
        await bench.kill_parked()


async def _task_memory(bench):
    for name, lines, millions in (
        ("distinct keys", texts.distinct_words, 1),
        ("values of one key", texts.one_hot_word, 2),
    ):
        for scale in (1, 10):
            source = texts.write(bench.new_local_path(), lines(), 10 * scale)
            command = python("python_job.py", "local", "uncombined", source, bench.new_local_path())
            running, peak = asyncio.create_task(bench.run(*command)), 0
            while not running.done():
                peak = max(peak, _largest_task(source))
                await asyncio.wait([running], timeout=0.05)
            yield {
                "Local job": f"{millions * scale} million {name}",
                "Time": f"{running.result().seconds:.3g} s",
                "Its largest process": f"{peak / 2**20:.0f} MB",
            }


def _largest_task(source):
    with suppress(psutil.Error):
        for client in psutil.Process().children():
            if str(source) in client.cmdline():
                family = [client, *client.children(recursive=True)]
                return max(process.memory_info().rss for process in family)
    return 0

"""A Python word count, beside PySpark on the same YARN."""

from benchmarks import texts
from benchmarks.bench import Sample, python
from benchmarks.sides import one_spelling, python_side, spark_side, tiny_input


async def measure(bench):
    small = texts.write(bench.new_local_path(), texts.prose(), 2, files=200)
    medium = texts.write(bench.new_local_path(), texts.prose(), 100)
    for name, source, target in (
        ("Tiny word count", await tiny_input(bench), 4),
        ("Word count, 200 small files", await bench.upload(small), 4),
        ("Word count, 100 MB", await bench.upload(medium), 2.5),
    ):
        peers = {
            "PySpark": (spark_side(bench, "words", source), target),
            "PySpark in an open session": (_warm(bench, source), None),
        }
        async for row in bench.race(name, python_side(bench, "combined", source), peers):
            yield row

    async def ten_copies():
        for _ in range(10):
            yield text

    text, large = (medium / "0.txt").read_bytes(), bench.new_path()
    await bench.cluster.fs.write_bytes(large, ten_copies())
    theirs = spark_side(bench, "words", large)
    for name, work, target in (
        ("Word count, 1 GB", "combined", 1.5),
        ("Word count, 1 GB, ours in batches with Arrow", "arrow", 2),
    ):
        ours = python_side(bench, work, large)
        async for row in bench.race(name, ours, {"PySpark": (theirs, target)}):
            yield row


def _warm(bench, source):
    async def side():
        output = bench.new_path()
        figures = await bench.ask(*python("spark_job.py", "warm", output, "words", source))
        return Sample(figures["seconds"], await bench.digest(output, one_spelling))

    return side

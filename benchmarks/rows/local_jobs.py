"""Python jobs with no Hadoop, beside mrjob's local runner, on inputs of many shapes."""

from dataclasses import replace

from benchmarks import texts
from benchmarks.bench import digest, python
from benchmarks.sides import mrjob, one_spelling

# The name, the job, the lines, their megabytes and files, and the target.
ROWS = [
    ("Local word count, 30 MB", "combined", texts.prose(), 30, 1, 6),
    ("Local word count, 10 kB", "combined", texts.prose(), 0.01, 1, 2),
    ("Local, 10 MB in 200 files", "combined", texts.prose(), 10, 200, 2),
    ("Local, 10 MB in lines of 1 MB", "combined", texts.prose(words_a_line=160_000), 10, 1, 2),
    ("Local, 10 MB, not ASCII", "combined", texts.prose(texts.WORLD), 10, 1, 2),
    ("Local, 10 MB, a hot key", "uncombined", texts.one_hot_word(), 10, 1, 2),
    ("Local, 10 MB, all keys differ", "uncombined", texts.distinct_words(), 10, 1, 2),
    ("Local, 10 MB, tuple keys", "tuple-keys", texts.prose(), 10, 1, 2),
    ("Local, 10 MB, dict values", "dict-values", texts.prose(), 10, 1, 2),
    (
        "Local, 100 MB, values of 100 kB",
        "large-values",
        texts.prose(words_a_line=16_000),
        100,
        1,
        2,
    ),
]


async def measure(bench):
    for name, work, lines, megabytes, files, target in ROWS:
        source = texts.write(bench.new_local_path(), lines, megabytes, files)
        theirs = _side(bench, mrjob, work, source)
        ours = _side(bench, lambda *words: python("python_job.py", *words), work, source)
        async for row in bench.race(name, ours, {"mrjob": (theirs, target)}):
            yield row


def _side(bench, command, work, source):
    async def side():
        output = bench.new_local_path()
        sample = await bench.run(*command("local", work, source, output))
        parts = [part.read_bytes() for part in output.glob("part-*")]
        return replace(sample, output=digest(parts, one_spelling))

    return side

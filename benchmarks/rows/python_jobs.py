"""Python jobs on YARN, beside mrjob and beside a Streaming script written by hand."""

import sys

from aioyarnmr.submission.jvm_options import quick_start
from benchmarks import texts
from benchmarks.bench import PROGRAMS
from benchmarks.sides import OUR_SETTINGS, job_side, mrjob, one_spelling, python_side

QUICK_JVMS = {
    "yarn.app.mapreduce.am.command-opts": f"-Xmx1024m {quick_start('')}",
    "mapreduce.map.java.opts": quick_start("", is_brief=False),
    "mapreduce.reduce.java.opts": quick_start("", is_brief=False),
}
# The name, the job, the text and its megabytes, the target, and whether to run by_hand.py too.
ROWS = [
    ("Tiny Python job, start to result", "combined", texts.prose, 0.01, 6, True),
    ("Word count, 100 MB", "combined", texts.prose, 100, 5, True),
    ("No combiner, 30 MB, keys that repeat", "uncombined", texts.prose, 30, 4, False),
    ("No combiner, 30 MB, all keys differ", "uncombined", texts.distinct_words, 30, 2, False),
]


async def measure(bench):
    for name, work, text, megabytes, target, with_floor in ROWS:
        source = await bench.upload(texts.write(bench.new_local_path(), text(), megabytes))
        theirs, by_hand = _peers(bench, work, source, is_small=megabytes < 16)
        peers = {"mrjob": (theirs, target)}
        if with_floor:
            peers["by hand, with our settings"] = (by_hand, None)
        async for row in bench.race(name, python_side(bench, work, source), peers):
            yield row


def _peers(bench, work, source, is_small):
    def theirs(output):
        options = ["--hadoop-bin", bench.hadoop, "--hadoop-tmp-dir", f"hdfs://{bench.new_path()}"]
        options += ["--hadoop-streaming-jar", bench.sandbox.streaming_jar]
        return mrjob("hadoop", work, f"hdfs://{source}", f"hdfs://{output}", *options)

    def by_hand(output):
        settings = [*OUR_SETTINGS, "-Dmapreduce.job.maps=1"] if is_small else OUR_SETTINGS[1:]
        settings += [f"-D{key}={flags}" for key, flags in QUICK_JVMS.items()]
        script = f"{sys.executable} by_hand.py"
        return [
            *(bench.hadoop, "streaming", *settings, "-files", PROGRAMS / "by_hand.py"),
            *("-mapper", f"{script} map", "-reducer", f"{script} reduce"),
            *("-input", source, "-output", output),
        ]

    return [job_side(bench, command, one_spelling) for command in (theirs, by_hand)]

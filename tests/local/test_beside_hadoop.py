"""Command jobs give the same files and counters on the local runner as on real Hadoop."""

import asyncio
import bz2
import gzip
import random
import uuid
import zlib

import pytest

from aioyarnmr import Cluster, Command, JavaClass, Job
from aioyarnmr.concurrency import map_bounded

AGGREGATE = "org.apache.hadoop.mapred.lib.aggregate.ValueAggregator"
# In the ApplicationMaster's JVM, a map costs a fraction of a second.
UBER = {"mapreduce.job.ubertask.enable": True, "mapreduce.job.ubertask.maxmaps": 100}
NAME_THE_SPLIT = 'echo "${map_input_file##*/} $mapreduce_map_input_start $mapreduce_task_partition"'
SUM = (
    r"""awk -F'\t' 'NR > 1 && $1 != k {print k "\t" n; n = 0} {k = $1 ""; n += $2}"""
    r""" END {print k "\t" n}'"""
)
COUNTERS = (
    *("MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "COMBINE_INPUT_RECORDS"),
    *("REDUCE_INPUT_GROUPS", "REDUCE_OUTPUT_RECORDS", "SHUFFLED_MAPS"),
)

chance = random.Random(4)
ENDINGS = b"".join(
    chance.choice([b"", b"a\tb", "é".encode(), b"\xff\0", b"word"])
    + chance.choice([b"\n", b"\r\n", b"\r"])
    for _ in range(300)
)
BLOCKS = b"".join(b"%d %s\n" % (n, b"xy" * chance.randrange(300)) for n in range(1500))
NUMBERS = ["-10", "-9.5", "-0.25", "0", "007", "1.5", "1.25", "9", "10", "1" + "0" * 30]
FIELDS = [f"{name}.{n}" for name in ("a", "ab", "b", "é", "zoë", "Z") for n in ("x", "xy", "y")]

JOBS = {
    "line endings and codecs": {
        "files": {
            "bom.txt": b"\xef\xbb\xbf" + ENDINGS + b"no ending",
            "empty.txt": b"",
            "two streams.gz": gzip.compress(b"\xef\xbb\xbfone\r\ntw") + gzip.compress(b"o\nthree"),
            "z.deflate": zlib.compress(b"deflated\n\n"),
            "blocks.bz2": bz2.compress(BLOCKS, compresslevel=1),
        },
        # Hadoop's offsets within bzip2 are no positions in the text.
        "mapper": Command(f"{NAME_THE_SPLIT}; [[ $map_input_file = *bz2 ]] && cut -f2- || cat"),
        "num_reduce_tasks": 0,
        "conf": {**UBER, "mapreduce.job.maps": 14, "stream.map.input.ignoreKey": False},
    },
    "a delimiter in combined files": {
        "files": {"a": b"one<>t\nwo<><>three<" * 9, "b.gz": gzip.compress(b"four<>five<>")},
        "input_format_class": "CombineTextInputFormat",
        "mapper": Command("cat"),
        "num_reduce_tasks": 0,
        "conf": {
            **UBER,
            "textinputformat.record.delimiter": "<>",
            "mapreduce.input.fileinputformat.split.maxsize": 61,
            "stream.map.input.field.separator": "=",
            "stream.map.output.field.separator": "=",
            "mapreduce.output.textoutputformat.separator": " -> ",
            "mapreduce.output.fileoutputformat.compress": True,
        },
    },
    "key fields": {
        "files": {
            "in": "".join(
                f"{field.replace('.', ',')},{number},v,w\n"
                for field in FIELDS
                for number in NUMBERS
            ).encode()
            + b"short\n"
        },
        "mapper": Command("cat"),
        "reducer": Command("cat"),
        "num_reduce_tasks": 3,
        "partitioner_class": "KeyFieldBasedPartitioner",
        "sort_comparator_class": "KeyFieldBasedComparator",
        "conf": {
            "mapreduce.job.maps": 1,
            "stream.map.output.field.separator": ",",
            "stream.num.map.output.key.fields": 3,
            "stream.reduce.input.field.separator": ";",
            "mapreduce.map.output.key.field.separator": ",",
            "mapreduce.partition.keypartitioner.options": "-k1.1,1.2 -k2.2,2",
            "mapreduce.partition.keycomparator.options": "-k3,3nr -k1,1r -k 2",
        },
    },
    "a combiner, and a reduce with no input": {
        "files": {"in": "é:1\nb:2\né:3\nlonger key é:4\n:5\nb:6\n".encode()},
        "input_format_class": "KeyValueTextInputFormat",
        "mapper": Command("cat; echo reporter:counter:own,maps,1 >&2"),
        "combiner": Command(SUM),
        "reducer": Command(f"echo reporter:counter:own,reduces,1 >&2; echo first; {SUM}"),
        "num_reduce_tasks": 3,
        "conf": {
            "mapreduce.job.maps": 1,
            "mapreduce.input.keyvaluelinerecordreader.key.value.separator": ":",
        },
    },
    "aggregate over N lines": {
        "files": {
            "in": "".join(
                f"{function}:{function} {key}\t{value}\n"
                for function in (
                    *("LongValueSum", "LongValueMax", "LongValueMin", "DoubleValueSum"),
                    *("StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram"),
                )
                for key, values in {"a": [5, -30, 5, 4], "b": [10**7, 2 * 10**7], "c": [0]}.items()
                for value in values
            ).encode()
        },
        "input_format_class": "NLineInputFormat",
        "mapper": Command("cut -f2-"),
        "combiner": JavaClass(AGGREGATE + "Combiner"),
        "reducer": JavaClass(AGGREGATE + "Reducer"),
        "conf": {**UBER, "mapreduce.input.lineinputformat.linespermap": 25},
    },
    "raw bytes": {
        "files": {"in": ENDINGS},
        "mapper": Command("cat"),
        "conf": {**UBER, "stream.map.input": "rawbytes", "stream.map.output": "rawbytes"},
    },
}


async def run(cluster, folder, settings):
    settings = dict(settings)
    for name, content in settings.pop("files").items():
        await cluster.fs.write_bytes(f"{folder}/in/{name}", content)
    job = Job(cluster, inputs=[f"{folder}/in"], output=f"{folder}/out", **settings)
    await job.run()
    return job, {
        file.name: await cluster.fs.read_bytes(file.path)
        for file in await cluster.fs.listdir(f"{folder}/out")
    }


@pytest.fixture(scope="module")
async def outcomes(sandbox, tmp_path_factory):
    """For each job, what Hadoop made of it and what the local runner did."""
    home = f"/user/{sandbox.user}/beside-local-{uuid.uuid4().hex[:8]}"
    async with sandbox.connect() as yarn, Cluster.local() as local:

        async def both(name):
            return await asyncio.gather(
                run(yarn, f"{home}/{uuid.uuid4().hex}", JOBS[name]),
                run(local, tmp_path_factory.mktemp("job"), JOBS[name]),
                return_exceptions=True,
            )

        yield dict(zip(JOBS, await map_bounded(both, JOBS, limit=3), strict=True))


@pytest.fixture(params=JOBS)
def outcome(request, outcomes):
    for each in outcomes[request.param]:
        if isinstance(each, Exception):
            raise each
    return outcomes[request.param]


def test_the_output_is_the_same_byte_for_byte(outcome):
    (_, on_hadoop), (_, here) = outcome
    assert sorted(here) == sorted(on_hadoop)
    assert any(on_hadoop.values())
    for name, content in on_hadoop.items():
        assert here[name].split(b"\n") == content.split(b"\n"), name


async def test_the_counters_are_the_same(outcome):
    (on_hadoop, files), (here, _) = outcome
    # Locally, Java's aggregating combiner is not run, as Hadoop's rules allow.
    is_combined = not isinstance(here.combiner, JavaClass)
    names = [name for name in COUNTERS if is_combined or not name.startswith("COMBINE")]

    def chosen(counters):
        return {
            **{name: counters.find_counter("TaskCounter", name) for name in names},
            **counters.get("own", {}),
        }

    ours = await here.get_counters()
    assert chosen(ours) == chosen(await on_hadoop.get_counters())
    # In uber mode Hadoop's own count may include its history file.
    written = ours.find_counter("FileOutputFormatCounter", "BYTES_WRITTEN")
    assert written == sum(map(len, files.values()))

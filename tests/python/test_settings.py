"""In a Python job, each of Hadoop's settings has its documented effect or is refused by name."""

import gzip

import pytest

from aioyarnmr import Cluster, Command, Input, Job, JobDefinitionError, JobFailedError, Text
from tests.python.files import sequence_file

FORMAT = "mapred.input.format.class"
OLD = "org.apache.hadoop.mapred."
DELIMITER = "textinputformat.record.delimiter"
SEPARATOR = "mapreduce.output.textoutputformat.separator"
KEY_SEPARATOR = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
IGNORE_KEY = "stream.map.input.ignoreKey"
FILES = {"a": b"k=v\nl=w\n", "b": b"m=x\n"}
LINES = ["k=v", "l=w", "m=x"]


def echo(record):
    yield record, None


async def run(cluster, root, files, **settings):
    for name, content in files.items():
        await cluster.fs.write_bytes(f"{root}/in/{name}", content)
    job = Job(
        cluster, **{"inputs": [f"{root}/in"], "mapper": echo, **settings}, output=f"{root}/out"
    )
    await job.run()
    return job


@pytest.fixture
async def local():
    async with Cluster.local() as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("conf", "records"),
    [
        ({FORMAT: OLD + "TextInputFormat"}, LINES),
        ({FORMAT: OLD + "lib.CombineTextInputFormat"}, LINES),
        ({FORMAT: OLD + "lib.NLineInputFormat"}, LINES),
        ({FORMAT: OLD + "KeyValueTextInputFormat", KEY_SEPARATOR: "="}, ["k\tv", "l\tw", "m\tx"]),
        ({FORMAT: OLD + "KeyValueTextInputFormat", KEY_SEPARATOR: "=", IGNORE_KEY: True}, "vwx"),
        ({IGNORE_KEY: False}, ["0\tk=v", "0\tm=x", "4\tl=w"]),
        ({IGNORE_KEY: False, "stream.map.input.field.separator": ":"}, ["0:k=v", "0:m=x", "4:l=w"]),
        ({DELIMITER: "="}, ["k", "m", "v\nl", "w\n", "x\n"]),
        ({DELIMITER: "=", IGNORE_KEY: False}, ["0\tk", "0\tm", "2\tv\nl", "2\tx\n", "6\tw\n"]),
        ({"mapreduce.input.fileinputformat.split.maxsize": 3}, LINES),
        ({"mapreduce.job.max.map": 1}, LINES),
        ({"mapreduce.output.fileoutputformat.compress": True}, LINES),
        ({"stream.stderr.reporter.prefix": "told:"}, LINES),
        ({"stream.non.zero.exit.is.failure": True, "mapreduce.map.skip.maxrecords": 0}, LINES),
    ],
)
async def test_a_setting_has_its_effect(local, tmp_path, conf, records):
    job = await run(local, tmp_path, FILES, conf=conf)
    assert sorted([record async for record, _ in job.results()]) == list(records)
    assert (await job.get_counters())["aioyarnmr"]["Pairs written"] == len(records)


async def test_lines_per_map_are_the_lines_that_the_mapper_is_given(local, tmp_path):
    settings = {"input_format_class": "NLineInputFormat", "read_as": "bytes"}
    job = await run(local, tmp_path, {"a": b"a\rb\rc\nd\n"}, **settings)
    assert len(await job.get_task_reports("MAP")) == 2


async def test_the_output_separator_stands_between_the_columns_of_text(local, tmp_path):
    settings = {"write_as": "text", "conf": {SEPARATOR: ";"}}
    job = await run(local, tmp_path, {"a": b"x\ty"}, mapper=lambda x: [((x, 1), "a;b")], **settings)
    assert await local.fs.read_bytes(f"{job.output}/part-00000") == b"x\ty;1;a;b\n"
    with pytest.raises(JobFailedError, match="where ';' or a line break would shift"):
        await job.copy(mapper=lambda line: [("a;b", 1)], overwrite=True).run()


REFUSED = {
    "stream.non.zero.exit.is.failure": False,
    "stream.minRecWrittenToEnableSkip_": 0,
    "stream.joindelay.milli": 1,
    "mapreduce.map.skip.maxrecords": 1,
    "mapreduce.reduce.skip.maxgroups": 1,
    "stream.map.input": "typedbytes",
    "stream.reduce.output": "rawbytes",
    "stream.map.input.writer.class": "org.apache.hadoop.streaming.io.KeyOnlyTextInputWriter",
    "stream.map.output.reader.class": "org.apache.hadoop.streaming.io.TextOutputReader",
    "stream.map.output.field.separator": ".",
    "stream.num.map.output.key.fields": 2,
    "stream.combine.streamprocessor": "cat",
    "mapred.combiner.class": OLD + "lib.IdentityReducer",
    "mapred.reducer.class": OLD + "lib.IdentityReducer",
    "mapred.partitioner.class": OLD + "lib.KeyFieldBasedPartitioner",
    "mapreduce.partition.keypartitioner.options": "-k1,1",
    "mapreduce.partition.keycomparator.options": "-nr",
    "mapreduce.job.output.key.comparator.class": OLD + "lib.KeyFieldBasedComparator",
    "mapreduce.job.output.group.comparator.class": OLD + "lib.KeyFieldBasedComparator",
    "mapreduce.totalorderpartitioner.path": "/ranges",
    "mapreduce.job.output.key.class": "org.apache.hadoop.io.IntWritable",
    "mapreduce.output.basename": "result",
    SEPARATOR: ",",
}


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        *(({"conf": {key: value}, "num_reduce_tasks": 1}, key) for key, value in REFUSED.items()),
        ({"input_format_class": "AutoInputFormat"}, "AutoInputFormat"),
        ({"input_format_class": "NLineInputFormat", "conf": {DELIMITER: "="}}, DELIMITER),
        ({"input_format_class": "KeyValueTextInputFormat", "conf": {DELIMITER: "="}}, DELIMITER),
        ({"input_format_class": "KeyValueTextInputFormat", "read_as": "bytes"}, "read_as"),
        ({"total_order": True, "num_reduce_tasks": 0}, "total_order"),
        ({"write_as": Text(skip_lines=1)}, "skip_lines"),
        ({"mapper": Command("cat"), "total_order": True}, "total_order"),
        ({"mapper": Command("cat"), "batch_size": 2}, "batch_size"),
        ({"mapper": Command("cat"), "read_as": Text(skip_lines=1)}, "read_as"),
        ({"mapper": Command("cat"), "inputs": [Input("a", read_as="json")]}, "read_as"),
        ({"mapper": Command("cat"), "inputs": [Input("a", mapper=echo)]}, "Command"),
    ],
)
async def test_a_setting_is_refused_by_name(local, tmp_path, settings, name):
    with pytest.raises(JobDefinitionError, match=name):
        await run(local, tmp_path, FILES, **settings)


XML = {
    "stream.recordreader.class": "org.apache.hadoop.streaming.StreamXmlRecordReader",
    "stream.recordreader.begin": "<a>",
    "stream.recordreader.end": "</a>",
}
NUMBERS = sequence_file([(0.5, b"a\nb")], "DoubleWritable")
TWO_FILES = {name: sequence_file([(None, name.encode() + b"\n")], "NullWritable") for name in "ab"}


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "conf", "files", "records"),
    [
        ("StreamInputFormat", XML, {"a": b"<r><a>1\n2</a>\n<a/></r>"}, ["<a>1\n2</a>"]),
        ("SequenceFileInputFormat", {}, {"a": NUMBERS}, ["0.5\ta\nb"]),
        ("SequenceFileAsBinaryInputFormat", {IGNORE_KEY: True}, {"a": NUMBERS}, ["\x03a\nb"]),
        ("CombineSequenceFileInputFormat", {}, TWO_FILES, ["(null)\ta\n", "(null)\tb\n"]),
        (None, {"mapreduce.input.linerecordreader.line.maxlength": 4}, {"a": b"1\n12345\n"}, "1"),
    ],
)
async def test_what_only_hadoop_reads_arrives_whole(cluster, folder, name, conf, files, records):
    job = await run(cluster, folder, files, input_format_class=name, conf=conf)
    assert sorted([record async for record, _ in job.results()]) == list(records)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"plain text\n", "is not a SequenceFile"),
        (sequence_file([], "DoubleWritable", "BytesWritable"), "BytesWritable and DoubleWritable"),
    ],
    ids=["text", "classes"],
)
async def test_a_sequence_file_that_would_not_arrive_whole_is_refused(
    cluster, folder, content, said
):
    with pytest.raises(JobDefinitionError, match=said):
        await run(cluster, folder, {"a": content}, input_format_class="SequenceFileInputFormat")


@pytest.mark.exhaustive
async def test_a_file_that_hadoop_cannot_read_is_named_among_combined_ones(cluster, folder):
    files = {"a": b"1\n", "b.gz": gzip.compress(b"2\n" * 99)[:-12], "c": b"3\n"}
    with pytest.raises(JobFailedError) as caught:
        await run(cluster, folder, files)
    assert caught.value.diagnosis.input_file.endswith("/b.gz")

"""What the local runner can do as Hadoop does. It refuses the rest, by name."""

import re

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import UnsupportedError

HADOOP = "org.apache.hadoop."
ON_HADOOP = (
    "Run the job on a cluster, or on aioyarnmr.testing.Sandbox, a real Hadoop on this machine."
)
SUFFIXES = {"DefaultCodec": ".deflate", "DeflateCodec": ".deflate"}
SUFFIXES |= {"GzipCodec": ".gz", "BZip2Codec": ".bz2"}

_PROTOCOLS = ("Text", "KeyOnlyText", "RawBytes")
_WRITERS = [f"streaming.io.{name}InputWriter" for name in _PROTOCOLS]
_READERS = [f"streaming.io.{name}OutputReader" for name in _PROTOCOLS]
_OUTPUT_FORMATS = ["mapred.TextOutputFormat", "mapred.lib.NullOutputFormat"]
# The classes that each key may name. The first is Hadoop's default.
_CLASSES = {
    "mapred.mapper.class": ["streaming.PipeMapper"],
    "mapred.combiner.class": [
        "",
        "streaming.PipeCombiner",
        "mapred.lib.aggregate.ValueAggregatorCombiner",
    ],
    "mapred.reducer.class": [
        "mapred.lib.IdentityReducer",
        "streaming.PipeReducer",
        "mapred.lib.aggregate.ValueAggregatorReducer",
    ],
    "mapreduce.job.map.class": [""],
    "mapreduce.job.combine.class": [""],
    "mapreduce.job.reduce.class": [""],
    "mapred.map.runner.class": ["streaming.PipeMapRunner"],
    "mapred.input.format.class": [
        "mapred.TextInputFormat",
        "mapred.KeyValueTextInputFormat",
        "mapred.lib.NLineInputFormat",
        "mapred.lib.CombineTextInputFormat",
    ],
    "mapred.output.format.class": [*_OUTPUT_FORMATS, "mapred.lib.LazyOutputFormat"],
    "mapreduce.output.lazyoutputformat.outputformat": _OUTPUT_FORMATS,
    "mapred.output.committer.class": ["mapred.FileOutputCommitter"],
    "mapred.partitioner.class": [
        "mapred.lib.HashPartitioner",
        "mapred.lib.BinaryPartitioner",
        "mapred.lib.KeyFieldBasedPartitioner",
    ],
    "mapreduce.job.output.key.comparator.class": [
        "",
        "mapred.lib.KeyFieldBasedComparator",
        "mapreduce.lib.partition.KeyFieldBasedComparator",
    ],
    "mapreduce.job.output.group.comparator.class": [""],
    "mapreduce.job.combiner.group.comparator.class": [""],
    "mapreduce.job.map.output.collector.class": ["mapred.MapTask$MapOutputBuffer"],
    "mapreduce.output.fileoutputformat.compress.codec": [f"io.compress.{c}" for c in SUFFIXES],
    "stream.io.identifier.resolver.class": ["streaming.io.IdentifierResolver"],
    "stream.map.input.writer.class": _WRITERS,
    "stream.reduce.input.writer.class": _WRITERS,
    "stream.map.output.reader.class": _READERS,
    "stream.reduce.output.reader.class": _READERS,
}
_CODEC = "mapreduce.output.fileoutputformat.compress.codec"
# Features that change a job's result, and the value that leaves each of them off.
_FEATURES = {
    "mapred.mapper.new-api": "false",
    "mapred.reducer.new-api": "false",
    "mapreduce.map.failures.maxpercent": "0",
    "mapreduce.reduce.failures.maxpercent": "0",
    "mapreduce.map.skip.maxrecords": "0",
    "mapreduce.reduce.skip.maxgroups": "0",
    "mapreduce.input.linerecordreader.line.maxlength": "2147483647",
    "mapreduce.map.debug.script": "",
    "mapreduce.reduce.debug.script": "",
    "mapreduce.job.end-notification.url": "",
    "mapreduce.task.profile": "false",
    "aggregate.max.num.unique.values": "",
}
_OTHER_CODECS = re.compile(r"\.(snappy|lz4|zst|lzo|lzo_deflate)$", re.IGNORECASE)


def check_supported(conf: Configuration) -> None:
    """Raise `UnsupportedError` for a Java class or a feature that has no equal here."""
    compresses = conf.get_bool("mapreduce.output.fileoutputformat.compress", False)
    for key, known in _CLASSES.items():
        name = conf.get(key, "").strip()
        if name and name not in [HADOOP + each for each in known] and (key != _CODEC or compresses):
            raise UnsupportedError(
                f"The local runner has no Java, so it cannot run {name} ({key}). {ON_HADOOP}"
            )
    if "stream.map.streamprocessor" not in conf:
        raise UnsupportedError(
            "With no mapper the job would run Java's own, and the local runner has no Java. "
            f'Give it a function or Command("cat"). Or: {ON_HADOOP}'
        )
    for key, off in _FEATURES.items():
        if conf.get(key, off).strip().lower() != off:
            raise UnsupportedError(f"The local runner cannot honour {key}. {ON_HADOOP}")


def check_readable(path: str) -> None:
    """Raise `UnsupportedError` for an input in a codec that Python lacks."""
    if codec := _OTHER_CODECS.search(path):
        raise UnsupportedError(
            f"The local runner reads gzip, bzip2 and deflate, but not {codec[1]}: {path}. "
            f"{ON_HADOOP}"
        )


def class_name(conf: Configuration, key: str) -> str:
    """The short name of the class that a key stands for."""
    return (conf.get(key, "").strip() or _CLASSES[key][0]).rpartition(".")[2]

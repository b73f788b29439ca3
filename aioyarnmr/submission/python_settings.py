"""Hadoop's settings in a Python job: those that frame its records, and those that it refuses."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from aioyarnmr.conf import Configuration
from aioyarnmr.definition import JobDefinition
from aioyarnmr.errors import Advice, JobDefinitionError
from aioyarnmr.formats import Format, Input, InputGroup, Table, to_format
from aioyarnmr.python.packing import DELIMITER
from aioyarnmr.python.runtime.framing import WRITABLES
from aioyarnmr.submission.splits.formats import FORMAT_CLASS, short_format_name

IGNORE_KEY = "stream.map.input.ignoreKey"
_SEPARATOR = "mapreduce.output.textoutputformat.separator"
_KEYS_ARE_OFFSETS = (
    "TextInputFormat",
    "CombineTextInputFormat",
    "NLineInputFormat",
    "FixedLengthInputFormat",
)

_OWN_KEYS = "A Python job encodes, partitions and sorts its keys itself"
_OWN_PIPES = "A Python job chooses what runs in its tasks, and how records reach it"
_LOSES_DATA = "A Python job would succeed with records missing"
# Patterns of keys, by the reason for which they are refused, each with the value that does nothing.
_REFUSED: dict[str, dict[str, str | None]] = {
    _OWN_KEYS: {
        "mapreduce.job.*.comparator.class": None,
        "mapreduce.partition.key*.options": None,
        "mapreduce.totalorderpartitioner.*": None,
        "mapreduce.map.output.key.field.separator": "\t",
        "num.key.fields.for.partition": None,
        "stream.num.*.key.fields": "1",
        "stream.*.output.field.separator": "\t",
        "stream.reduce.input.field.separator": "\t",
    },
    _OWN_PIPES: {
        "mapred.mapper.class": None,
        "mapred.combiner.class": None,
        "mapred.reducer.class": None,
        "mapred.map.runner.class": None,
        "mapreduce.job.combine.class": None,
        "stream.*.streamprocessor": None,
        "stream.*.input": None,
        "stream.*.output": None,
        "stream.map.input.writer.class": None,
        "stream.io.identifier.resolver.class": None,
    },
    _LOSES_DATA: {
        "stream.non.zero.exit.is.failure": "true",
        "stream.minRecWrittenToEnableSkip_": None,
        "stream.joindelay.milli": "0",
        "mapreduce.map.skip.maxrecords": "0",
        "mapreduce.reduce.skip.maxgroups": "0",
    },
    "Hadoop Streaming would take no notice of it": {"mapreduce.output.basename": "part"},
}


def refuse_settings(job: JobDefinition, own: Mapping[str, str]) -> None:
    """Refuse by name what the job sets in vain, or to its harm. `own` is what its tasks need."""
    refused = [(key, _OWN_KEYS) for key in own if job.conf.get(key, own[key]) != own[key]]
    refused += [
        (f"{name} ({getattr(JobDefinition, name).key})", _OWN_KEYS)
        for name in ("sort_comparator_class", "grouping_comparator_class")
        if getattr(job, name)
    ]
    if job.partitioner_class:
        refused.append(("partitioner_class", _OWN_KEYS))
    refused += [
        (key, reason)
        for reason, patterns in _REFUSED.items()
        for pattern, harmless in patterns.items()
        for key in job.conf
        if fnmatchcase(key, pattern) and job.conf[key].lower() not in (harmless, "")
    ]
    if refused:
        key, reason = refused[0]
        raise JobDefinitionError(f"{reason}: leave out {key}.")
    if to_format(job.write_as).name != "text" and job.conf.get(_SEPARATOR, "\t") != "\t":
        raise JobDefinitionError(
            f"{_SEPARATOR} is only for plain text.",
            Advice('Leave it out, or set {write_as="text"}.'),
        )


def refuse_python_options(job: JobDefinition) -> None:
    """Refuse, in a job that has no Python function, what only such a function's task does."""
    asked = {
        "batch_size": job.batch_size,
        "total_order": job.total_order,
        "A format in read_as": isinstance(job.read_as, Format),
        "A format in write_as": isinstance(job.write_as, Format),
        "An Input's read_as": any(isinstance(each, Input) and each.read_as for each in job.inputs),
    }
    for name in filter(asked.get, asked):
        raise JobDefinitionError(
            f"{name} works only in a job that has a Python function.",
            "Leave it out, or give the job a mapper such as lambda line: [(line, None)].",
        )


def refuse_beside_tables(job: JobDefinition, conf: Configuration, groups: list[InputGroup]) -> None:
    """Refuse, in a job that reads or writes a table, what would have Java do that."""
    roles = (job.mapper, job.combiner, job.reducer)
    if not all(role is None or callable(role) for role in roles):
        raise JobDefinitionError("Only Python functions can read or write a table.")
    has_format = job.input_format_class or short_format_name(conf) != "TextInputFormat"
    if has_format and any(isinstance(group.read_as, Table) for group in groups):
        raise JobDefinitionError(
            "A job that reads a table cannot have an input format.",
            Advice("Leave out {input_format_class=}."),
        )
    if job.output_format_class and isinstance(to_format(job.write_as), Table):
        raise JobDefinitionError(
            "A job that writes a table cannot have an output format.",
            Advice("Leave out {output_format_class=}."),
        )


def frame_records(conf: Configuration, groups: list[InputGroup]) -> None:
    """Have Streaming send records in a form in which the task can tell where each one ends."""
    name, delimiter = short_format_name(conf), conf.get(DELIMITER, "")
    conf["stream.non.zero.exit.is.failure"] = True
    conf.setdefault(IGNORE_KEY, name in _KEYS_ARE_OFFSETS)
    if name == "AutoInputFormat":
        raise JobDefinitionError(
            "With AutoInputFormat a Python task could not tell what its records are.",
            Advice("Set {input_format_class=} to the format of the files."),
        )
    if name == "FixedLengthInputFormat":
        send_whole(conf, "LongWritable", "BytesWritable")
    elif name == "StreamInputFormat" and "stream.recordreader.class" in conf:
        conf[IGNORE_KEY] = False  # its readers put the whole record in the key
        send_whole(conf, "Text", "")
    elif "SequenceFile" in name:
        return  # the files themselves name their classes
    elif name in ("TextInputFormat", "CombineTextInputFormat"):
        if delimiter not in ("", "\n"):
            send_whole(conf, "LongWritable", "Text")
    elif delimiter and (name, delimiter) != ("NLineInputFormat", "\n"):
        is_for_bytes = delimiter == "\n" and any(each.read_as.name == "bytes" for each in groups)
        what = 'read_as="bytes"' if is_for_bytes else DELIMITER
        raise JobDefinitionError(
            f"{name} ({FORMAT_CLASS}) ends a record at any LF or CR, whatever {what} says.",
            "Leave out one of the two.",
        )


def send_whole(conf: Configuration, key_class: str, value_class: str) -> None:
    """Have each key and value sent after its length, so that it may hold any bytes."""
    conf["stream.map.input.writer.class"] = "org.apache.hadoop.streaming.io.RawBytesInputWriter"
    conf[WRITABLES] = f"{'' if conf.get_bool(IGNORE_KEY, False) else key_class},{value_class}"

"""Reading a job's configuration as Hadoop's tasks do."""

import re
from urllib.parse import unquote_plus

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobDefinitionError, UnsupportedError
from aioyarnmr.runners.local.support import HADOOP, ON_HADOOP, SUFFIXES, check_supported, class_name
from aioyarnmr.runners.local.worker.key_fields import KeyFields
from aioyarnmr.runners.local.worker.spec import KEY_ONLY, RAW_BYTES, TEXT, JobSpec, Protocol

SORT_MB = 48

_TYPES = {
    TEXT: ("Text", "Text"),
    KEY_ONLY: ("Text", "NullWritable"),
    RAW_BYTES: ("BytesWritable", "BytesWritable"),
}
_COMPRESS = "mapreduce.output.fileoutputformat.compress"
_BINARY = "mapreduce.partition.binarypartitioner"


def job_spec(conf: Configuration) -> JobSpec:
    """Raises for a job that would fail on Hadoop too, or whose result here would differ."""
    check_supported(conf)
    input_format = class_name(conf, "mapred.input.format.class")
    output_format = class_name(conf, "mapred.output.format.class")
    if output_format == "LazyOutputFormat":
        real = class_name(conf, "mapreduce.output.lazyoutputformat.outputformat")
        output_format = real if real == "NullOutputFormat" else output_format
    map_input = _protocol(conf, "map.input")
    ignore_key = conf.get_bool("stream.map.input.ignoreKey", input_format == "TextInputFormat")
    # In the old API, the other two formats take no notice of a custom delimiter.
    delimited = input_format in ("TextInputFormat", "CombineTextInputFormat")
    key_separator = _separator(conf, "mapreduce.input.keyvaluelinerecordreader.key.value.separator")
    compresses = conf.get_bool(_COMPRESS, False)
    spec = JobSpec(
        delimiter=conf.get("textinputformat.record.delimiter", "").encode() if delimited else b"",
        key_separator=key_separator[:1] if input_format == "KeyValueTextInputFormat" else b"",
        ignore_key=ignore_key and map_input.name == TEXT,
        map_input=map_input,
        mapper=_command(conf, "map", "mapred.mapper.class"),
        map_output=_protocol(conf, "map.output"),
        combiner=_command(conf, "combine", "mapred.combiner.class"),
        reduces=conf.get_int("mapreduce.job.reduces", 1),
        partitioner=class_name(conf, "mapred.partitioner.class"),
        partition_range=(
            conf.get_int(f"{_BINARY}.left.offset", 0),
            conf.get_int(f"{_BINARY}.right.offset", -1),
        ),
        partition_fields=_partition_fields(conf),
        sort_fields=_key_fields(conf, "mapreduce.partition.keycomparator.options")
        if class_name(conf, "mapreduce.job.output.key.comparator.class")
        else "",
        field_separator=_separator(conf, "mapreduce.map.output.key.field.separator"),
        sort_bytes=conf.get_int("mapreduce.task.io.sort.mb", SORT_MB) << 20,
        reduce_input=_protocol(conf, "reduce.input"),
        reducer=_command(conf, "reduce", "mapred.reducer.class"),
        aggregate=class_name(conf, "mapred.reducer.class") == "ValueAggregatorReducer",
        reduce_output=_protocol(conf, "reduce.output"),
        output_format=output_format,
        output_separator=conf.get("mapreduce.output.textoutputformat.separator", "\t").encode(),
        output_suffix=SUFFIXES[class_name(conf, f"{_COMPRESS}.codec")] if compresses else "",
        exit_is_failure=conf.get_bool("stream.non.zero.exit.is.failure", True),
        reporter_prefix=conf.get("stream.stderr.reporter.prefix", "reporter:").encode(),
        max_counters=conf.get_int("mapreduce.job.counters.max", 120),
        timeout=max(conf.get_int("mapreduce.task.timeout", 600_000), 0) / 1000,
    )
    if spec.reduces:
        _check_types(spec, conf)
    return spec


def max_attempts(conf: Configuration, phase: str) -> int:
    """A job that is small enough for uber mode would not be retried on YARN either."""
    is_uber = conf.get_bool("mapreduce.job.ubertask.enable", False)
    return max(conf.get_int(f"mapreduce.{phase}.maxattempts", 1 if is_uber else 4), 1)


def _command(conf: Configuration, phase: str, class_key: str) -> list[str]:
    if not class_name(conf, class_key).startswith("Pipe"):
        return []
    line = unquote_plus(conf.get(f"stream.{phase}.streamprocessor", ""))
    # Streaming has no escapes, and every quote ends an argument.
    found = re.findall(r""""([^"]*)"?|'([^']*)'?|([^ "']+)""", line)
    return [argument for forms in found if (argument := "".join(forms))]


def _protocol(conf: Configuration, stream: str) -> Protocol:
    kind = "writer" if stream.endswith("input") else "reader"
    name = re.sub("InputWriter|OutputReader", "", class_name(conf, f"stream.{stream}.{kind}.class"))
    key = f"stream.num.{stream}.key.fields"
    if (key_fields := conf.get_int(key, 1)) < 1:
        raise JobDefinitionError(f"{key} is {key_fields}, but a key has at least one field.")
    return Protocol(name, _separator(conf, f"stream.{stream}.field.separator"), key_fields)


def _separator(conf: Configuration, key: str) -> bytes:
    return (conf.get(key) or "\t").encode()


def _partition_fields(conf: Configuration) -> str:
    if class_name(conf, "mapred.partitioner.class") != "KeyFieldBasedPartitioner":
        return ""
    if "num.key.fields.for.partition" in conf:
        count = conf.get_int("num.key.fields.for.partition", 0)
        return f"-k1,{count}" if count > 0 else ""
    return _key_fields(conf, "mapreduce.partition.keypartitioner.options")


def _key_fields(conf: Configuration, key: str) -> str:
    try:
        KeyFields(options := conf.get(key, ""), b"\t")
    except ValueError as error:
        raise JobDefinitionError(f"In {key}, {error}.") from None
    return options


def _check_types(spec: JobSpec, conf: Configuration) -> None:
    """Hadoop fails a task whose pairs are not of the Java types that the next step wants."""
    sent = spec.map_output.name
    for part, name in zip(("key", "value"), _TYPES[sent], strict=True):
        key = f"mapreduce.map.output.{part}.class"
        if conf.get(key, "").strip() != f"{HADOOP}io.{name}":
            raise JobDefinitionError(f"The mapper's {part}s are {name}. Leave out {key}.")
    if spec.combiner and spec.reduce_output.name != sent:
        raise JobDefinitionError(
            "A combiner's output is read as a reducer's is, so stream.reduce.output must be the "
            "same as stream.map.output."
        )
    combines_in_java = class_name(conf, "mapred.combiner.class") == "ValueAggregatorCombiner"
    needs_text = {
        "aggregate": spec.aggregate,
        "KeyFieldBasedComparator": bool(spec.sort_fields),
        "KeyFieldBasedPartitioner": spec.partitioner == "KeyFieldBasedPartitioner",
    }
    misfits = [name for name, is_used in needs_text.items() if is_used and sent == RAW_BYTES]
    if sent == KEY_ONLY and (spec.aggregate or spec.reduce_input.name == RAW_BYTES):
        misfits.append("aggregate" if spec.aggregate else "stream.reduce.input=rawbytes")
    if misfits:
        raise UnsupportedError(
            f"The local runner cannot use {misfits[0]} with stream.map.output={sent.lower()}. "
            f"{ON_HADOOP}"
        )
    if combines_in_java and not spec.aggregate:
        raise UnsupportedError(
            f"The local runner has ValueAggregatorCombiner only with its reducer. {ON_HADOOP}"
        )

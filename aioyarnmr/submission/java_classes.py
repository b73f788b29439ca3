"""Writing a job's Java classes under the keys of the old or the new API, as `setUseNewAPI` does."""

from aioyarnmr.conf import Configuration
from aioyarnmr.definition import ClassName, JobDefinition
from aioyarnmr.errors import JobDefinitionError
from aioyarnmr.models.roles import JavaClass, Role
from aioyarnmr.submission.splits import input_format_name

# Each part's key in the old API, then in the new.
KEYS = {
    "input format": ("mapred.input.format.class", "mapreduce.job.inputformat.class"),
    "mapper": ("mapred.mapper.class", "mapreduce.job.map.class"),
    "combiner": ("mapred.combiner.class", "mapreduce.job.combine.class"),
    "partitioner": ("mapred.partitioner.class", "mapreduce.job.partitioner.class"),
    "reducer": ("mapred.reducer.class", "mapreduce.job.reduce.class"),
    "output format": ("mapred.output.format.class", "mapreduce.job.outputformat.class"),
}
_FILE_OUTPUT = ("mapred", "mapreduce.lib.output")
_PARTITION = ("mapred.lib", "mapreduce.lib.partition")
_FILE_OUTPUT_FORMATS = (
    "TextOutputFormat",
    "SequenceFileOutputFormat",
    "SequenceFileAsBinaryOutputFormat",
    "MapFileOutputFormat",
)
_PACKAGES = {
    **dict.fromkeys(_FILE_OUTPUT_FORMATS, _FILE_OUTPUT),
    "NullOutputFormat": ("mapred.lib", "mapreduce.lib.output"),
    "HashPartitioner": _PARTITION,
    "BinaryPartitioner": _PARTITION,
    "TotalOrderPartitioner": _PARTITION,
    "KeyFieldBasedPartitioner": _PARTITION,
    "KeyFieldBasedComparator": _PARTITION,
}
_WRITABLES = ("Boolean", "Byte", "Bytes", "Double", "Float", "Int", "Long", "Map", "Null", "Short")
_PACKAGES |= dict.fromkeys(
    ["Text", "VIntWritable", "VLongWritable", *(f"{name}Writable" for name in _WRITABLES)],
    ("io", "io"),
)
_SHARED_KEYS = (
    "mapreduce.job.output.key.class",
    "mapreduce.job.output.value.class",
    "mapreduce.map.output.key.class",
    "mapreduce.map.output.value.class",
    "mapreduce.job.output.key.comparator.class",
    "mapreduce.job.output.group.comparator.class",
    "mapreduce.job.combiner.group.comparator.class",
)


def set_java_classes(job: JobDefinition, conf: Configuration) -> None:
    """Choose the API of the map side and of the reduce side, and name each class in it."""
    parts: dict[str, Role | ClassName | None] = {
        "input format": job.input_format_class,
        "mapper": job.mapper,
        "combiner": job.combiner,
        "partitioner": job.partitioner_class,
        "reducer": job.reducer,
        "output format": job.output_format_class,
    }
    stated = {part: _is_new(part, value, conf) for part, value in parts.items()}
    # With no mapper or reducer of its own, a side follows the rest of the job.
    usual = False not in stated.values()
    new_map = _side(conf, "mapred.mapper.new-api", stated["mapper"], usual)
    has_reduces = conf.get_int("mapreduce.job.reduces", 1) > 0
    new_reduce = _side(
        conf, "mapred.reducer.new-api", stated["reducer"] if has_reduces else new_map, usual
    )

    for part, value in parts.items():
        new = new_reduce if part in ("reducer", "output format") else new_map
        if part == "combiner" and stated[part] is not None:
            new = bool(stated[part])  # tasks take a combiner of either API
        elif stated[part] not in (None, new) and (has_reduces or part != "partitioner"):
            raise JobDefinitionError(
                f"The {part} is of the {'old' if new else 'new'} Java API, and its side of the job "
                f"is not. Commands and Python run on the old API (org.apache.hadoop.mapred); "
                'say JavaClass(name, api="old") for a class written for it.'
            )
        if isinstance(value, str | JavaClass):
            name = value if isinstance(value, str) else value.name
            conf[KEYS[part][new]] = _full_name(input_format_name(name, new), new)
    for key in _SHARED_KEYS:
        if key in conf:
            conf[key] = _full_name(conf[key], new_map)


def output_format(conf: Configuration) -> str:
    """The short name of the job's output format."""
    name = conf.get(KEYS["output format"][conf.get_bool("mapred.reducer.new-api", False)])
    if name and name.endswith(".LazyOutputFormat"):
        name = conf.get("mapreduce.output.lazyoutputformat.outputformat")
    return (name or "TextOutputFormat").strip().rpartition(".")[2]


def writes_files(conf: Configuration) -> bool:
    """Whether the job is known to need an output folder."""
    return output_format(conf) in _FILE_OUTPUT_FORMATS


def _side(conf: Configuration, key: str, stated: bool | None, usual: bool) -> bool:
    # Always written out: the ApplicationMaster takes a missing flag for the old API.
    conf[key] = new = conf.get_bool(key, usual if stated is None else stated)
    return new


def _is_new(part: str, value: Role | ClassName | None, conf: Configuration) -> bool | None:
    """Which API a part belongs to, if that can be told."""
    if isinstance(value, JavaClass):
        return value.api == "new"
    if isinstance(value, str):
        if value.startswith("org.apache.hadoop.mapreduce."):
            return True
        return False if value.startswith("org.apache.hadoop.mapred.") else None
    old_key, new_key = KEYS[part]
    if value is not None or old_key in conf:
        return False
    return True if new_key in conf else None


def _full_name(name: str, new: bool) -> str:
    return f"org.apache.hadoop.{_PACKAGES[name][new]}.{name}" if name in _PACKAGES else name

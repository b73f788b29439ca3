"""The input formats whose splits can be computed without Java."""

from dataclasses import dataclass
from typing import Literal

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobDefinitionError, UnsupportedError

_OLD = "org.apache.hadoop.mapred"
_NEW = "org.apache.hadoop.mapreduce.lib.input"
_STREAMING = "org.apache.hadoop.streaming"

# Hadoop's codecs but bzip2, and the LZO pair that many clusters add.
_UNSPLITTABLE = (".gz", ".deflate", ".snappy", ".lz4", ".zst", ".lzo", ".lzo_deflate")
_COMPRESSED = (*_UNSPLITTABLE, ".bz2")


@dataclass(frozen=True)
class InputFormat:
    """How a format's files are cut, and the package of its class in each API."""

    old_package: str = _OLD
    new_package: str | None = _NEW
    kind: Literal["bytes", "lines", "combined"] = "bytes"
    unsplittable_suffixes: tuple[str, ...] = _UNSPLITTABLE
    min_split_size: int = 1
    reads_map_files: bool = False

    def can_split(self, path: str) -> bool:
        return not path.lower().endswith(self.unsplittable_suffixes)


_SEQUENCE = InputFormat(unsplittable_suffixes=(), min_split_size=102_400, reads_map_files=True)
_COMBINED = InputFormat(f"{_OLD}.lib", kind="combined")
_FORMATS = {
    "TextInputFormat": InputFormat(),
    "KeyValueTextInputFormat": InputFormat(),
    "FixedLengthInputFormat": InputFormat(unsplittable_suffixes=_COMPRESSED),
    "NLineInputFormat": InputFormat(f"{_OLD}.lib", kind="lines", unsplittable_suffixes=_COMPRESSED),
    "CombineTextInputFormat": _COMBINED,
    "CombineSequenceFileInputFormat": _COMBINED,
    "SequenceFileInputFormat": _SEQUENCE,
    "SequenceFileAsTextInputFormat": _SEQUENCE,
    "SequenceFileAsBinaryInputFormat": _SEQUENCE,
    "SequenceFileInputFilter": _SEQUENCE,
    "StreamInputFormat": InputFormat(_STREAMING, f"{_STREAMING}.mapreduce"),
    # Java cuts even a gzipped file for this one, which its tasks then cannot read.
    "AutoInputFormat": InputFormat(_STREAMING, None),
}


def uses_new_api(conf: Configuration) -> bool:
    return conf.get_bool("mapred.mapper.new-api", False)


def input_format_name(short_or_full: str, new_api: bool) -> str:
    """The class that a short name such as `NLineInputFormat` stands for in one API.

    Any other name is returned as it is.
    """
    known = _FORMATS.get(short_or_full)
    if not known:
        return short_or_full
    package = (new_api and known.new_package) or known.old_package
    return f"{package}.{short_or_full}"


def check_input_format(conf: Configuration) -> None:
    """Refuses a format that only Java can split, or that belongs to the other API."""
    input_format(conf)


def input_format(conf: Configuration) -> InputFormat:
    new_api = uses_new_api(conf)
    key = "mapreduce.job.inputformat.class" if new_api else "mapred.input.format.class"
    name = conf.get(key, "").strip() or input_format_name("TextInputFormat", new_api)
    package, _, short = name.rpartition(".")
    known = _FORMATS.get(short)
    if not known or package not in ("", known.old_package, known.new_package):
        raise UnsupportedError(
            f"Only Java can compute the splits of the input format {name}. Run the job's own "
            f"driver with JarJob, or use one of {', '.join(_FORMATS)}."
        )
    right_package = known.new_package if new_api else known.old_package
    if package != right_package:
        fix = f"Use {right_package}.{short}." if right_package else "Use an old-API mapper."
        raise JobDefinitionError(
            f"{key}={name} is not a class of the {'new' if new_api else 'old'} Java API, "
            f"which this job's mapper uses. {fix}"
        )
    return known

"""The input formats whose splits can be computed without Java, and how many a cluster accepts."""

from dataclasses import dataclass
from typing import Literal

from aioyarnmr.compression import ALL_SUFFIXES, UNSPLITTABLE_SUFFIXES
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import Advice, JobDefinitionError, LimitError, UnsupportedError

_OLD = "org.apache.hadoop.mapred"
_NEW = "org.apache.hadoop.mapreduce.lib.input"
_STREAMING = "org.apache.hadoop.streaming"

FORMAT_CLASS = "mapred.input.format.class"
_MAX_MAPS = "mapreduce.job.max.map"
_MAX_META_SIZE = "mapreduce.job.split.metainfo.maxsize"
_ADVICE = "Use larger splits or CombineTextInputFormat, or raise that setting."

# Once offsets in job.split pass 65,535, which takes fewer splits than this, an entry in the meta
# file takes at least this many bytes.
_SHORT_ENTRIES = 1400
_MIN_ENTRY_SIZE = 6


@dataclass(frozen=True)
class InputFormat:
    """How a format's files are cut, and the package of its class in each API."""

    old_package: str = _OLD
    new_package: str | None = _NEW
    kind: Literal["bytes", "lines", "combined"] = "bytes"
    unsplittable_suffixes: tuple[str, ...] = UNSPLITTABLE_SUFFIXES
    min_split_size: int = 1
    reads_map_files: bool = False

    def can_split(self, path: str) -> bool:
        return not path.lower().endswith(self.unsplittable_suffixes)


_SEQUENCE = InputFormat(unsplittable_suffixes=(), min_split_size=102_400, reads_map_files=True)
_COMBINED = InputFormat(f"{_OLD}.lib", kind="combined")
_FORMATS = {
    "TextInputFormat": InputFormat(),
    "KeyValueTextInputFormat": InputFormat(),
    "FixedLengthInputFormat": InputFormat(unsplittable_suffixes=ALL_SUFFIXES),
    "NLineInputFormat": InputFormat(
        f"{_OLD}.lib", kind="lines", unsplittable_suffixes=ALL_SUFFIXES
    ),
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


def short_format_name(conf: Configuration) -> str:
    """The input format of a job in the old API, which Streaming uses, without its package."""
    return (conf.get(FORMAT_CLASS, "").strip() or "TextInputFormat").rpartition(".")[2]


def check_input_format(conf: Configuration) -> None:
    """Refuses a format that only Java can split, or that belongs to the other API."""
    input_format(conf)


def input_format(conf: Configuration) -> InputFormat:
    new_api = uses_new_api(conf)
    key = "mapreduce.job.inputformat.class" if new_api else FORMAT_CLASS
    name = conf.get(key, "").strip() or input_format_name("TextInputFormat", new_api)
    package, _, short = name.rpartition(".")
    known = _FORMATS.get(short)
    if not known or package not in ("", known.old_package, known.new_package):
        raise UnsupportedError(
            f"Only Java can compute the splits of the input format {name}.",
            Advice(
                "Run the job's own driver with {JarJob}, or use one of {}.", ", ".join(_FORMATS)
            ),
        )
    right_package = known.new_package if new_api else known.old_package
    if package != right_package:
        fix = f"Use {right_package}.{short}." if right_package else "Use an old-API mapper."
        raise JobDefinitionError(
            f"{key}={name} is not a class of the {'new' if new_api else 'old'} Java API, which "
            "this job's mapper uses.",
            fix,
        )
    return known


class SplitLimits:
    def __init__(self, conf: Configuration) -> None:
        self._max_maps = conf.get_int(_MAX_MAPS, -1)
        self._max_meta_size = conf.get_int(_MAX_META_SIZE, 10_000_000)
        self.max_hosts = max(conf.get_int("mapreduce.job.max.split.locations", 15), 0)

    def check_count(self, at_least: int) -> None:
        """Refuses too many splits, and can do so before they are made."""
        if 0 <= self._max_maps < at_least:
            raise LimitError(
                f"The input needs at least {at_least:,} map tasks, and {_MAX_MAPS} allows "
                f"{self._max_maps:,}.",
                _ADVICE,
            )
        self.check_meta_size((at_least - _SHORT_ENTRIES) * _MIN_ENTRY_SIZE, at_least)

    def check_meta_size(self, size: int, count: int) -> None:
        """Refuses a job.splitmetainfo that the ApplicationMaster would refuse."""
        if 0 < self._max_meta_size < size:
            raise LimitError(
                f"The input needs at least {count:,} map tasks, whose list is longer than the "
                f"{self._max_meta_size:,} bytes that {_MAX_META_SIZE} allows.",
                _ADVICE,
            )

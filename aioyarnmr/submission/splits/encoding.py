"""Writes job.split and job.splitmetainfo, as `JobSplitWriter` does."""

import struct
from collections.abc import Sequence

from aioyarnmr.conf import Configuration
from aioyarnmr.models.files import Split
from aioyarnmr.models.writable import write_text, write_vlong
from aioyarnmr.submission.splits.formats import SplitLimits, input_format, uses_new_api

_VERSION = 1
# By whether the API is the new one, and whether files are combined.
_CLASSES = {
    (False, False): "org.apache.hadoop.mapred.FileSplit",
    (False, True): "org.apache.hadoop.mapred.lib.CombineFileSplit",
    (True, False): "org.apache.hadoop.mapreduce.lib.input.FileSplit",
    (True, True): "org.apache.hadoop.mapreduce.lib.input.CombineFileSplit",
}


def encode_splits(splits: Sequence[Split], conf: Configuration) -> tuple[bytes, bytes]:
    """The contents of job.split and job.splitmetainfo. Call it in a thread: there may be many."""
    limits = SplitLimits(conf)
    combined = input_format(conf).kind == "combined"
    class_name = write_text(_CLASSES[uses_new_api(conf), combined])
    body = _combine_file_split if combined else _file_split

    data = bytearray(b"SPL" + struct.pack(">i", _VERSION))
    meta = bytearray(b"META-SPL" + write_vlong(_VERSION) + write_vlong(len(splits)))
    for split in splits:
        hosts = split.hosts[: limits.max_hosts]
        meta += write_vlong(len(hosts)) + b"".join(map(write_text, hosts))
        meta += write_vlong(len(data)) + write_vlong(split.length)
        data += class_name + body(split)
    limits.check_meta_size(len(meta), len(splits))
    return bytes(data), bytes(meta)


def _file_split(split: Split) -> bytes:
    (part,) = split.ranges
    return write_text(part.path) + struct.pack(">qq", part.start, part.length)


def _combine_file_split(split: Split) -> bytes:
    parts, count = split.ranges, len(split.ranges)
    return (
        struct.pack(f">qi{count}qi", split.length, count, *(part.length for part in parts), count)
        + b"".join(write_text(part.path) for part in parts)
        + struct.pack(f">i{count}q", count, *(part.start for part in parts))
    )

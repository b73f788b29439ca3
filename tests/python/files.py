"""Input files in the forms that Hadoop reads, made from lists of records."""

import bz2
import gzip
import struct
import zlib

from aioyarnmr.models.writable import write_bytes, write_text

CODECS = {
    "": bytes,
    ".gz": gzip.compress,
    ".deflate": zlib.compress,
    ".bz2": lambda data: bz2.compress(data, 1),
}
_SERIALISERS = {
    "Text": write_bytes,
    "BytesWritable": lambda data: struct.pack(">i", len(data)) + data,
    "LongWritable": lambda number: struct.pack(">q", number),
    "DoubleWritable": lambda number: struct.pack(">d", number),
    "NullWritable": lambda _: b"",
}


def sequence_file(pairs, key_class="Text", value_class="Text"):
    """Uncompressed, with a sync mark before each record, so that a split may start at any."""
    sync = bytes(range(100, 116))
    classes = [write_text(f"org.apache.hadoop.io.{name}") for name in (key_class, value_class)]
    parts = [b"SEQ\x06", *classes, bytes(6), sync]
    for pair in pairs:
        key, value = _SERIALISERS[key_class](pair[0]), _SERIALISERS[value_class](pair[1])
        parts += struct.pack(">i16sii", -1, sync, len(key + value), len(key)), key, value
    return b"".join(parts)

"""Records as bytes: where each ends in a stream, and Streaming's ways to write and read pairs.

An empty delimiter stands for any of LF, CR and CRLF, as in Hadoop's `LineReader`.
"""

import re
from collections.abc import Iterable, Iterator
from struct import Struct

from .reporter import TaskError
from .spec import KEY_ONLY, RAW_BYTES, Group, Pair, Protocol

_LENGTH = Struct(">I")
_NULL_WRITABLE = b"(null)"  # as Java prints it


def encode(groups: Iterable[Group], protocol: Protocol) -> bytes:
    if protocol.name == RAW_BYTES:
        pack = _LENGTH.pack
        parts: list[bytes] = []
        for key, values in groups:
            for value in values:
                parts += pack(len(key)), key, pack(len(value)), value
        return b"".join(parts)
    if protocol.name == KEY_ONLY:
        return b"".join([(key + b"\n") * len(values) for key, values in groups])
    separator, lines = protocol.separator, []
    for key, values in groups:
        start = key + separator
        lines.append(start + (values[0] if len(values) == 1 else (b"\n" + start).join(values)))
    lines.append(b"")
    return b"\n".join(lines)


def decode(blocks: Iterable[bytes], protocol: Protocol) -> Iterator[tuple[list[Pair], int]]:
    """Batches of pairs, each with the number of bytes that it came from."""
    if protocol.name == RAW_BYTES:
        return _decode_raw(blocks)
    return ((_split(block.splitlines(), protocol), len(block)) for block in whole_records(blocks))


def _split(lines: list[bytes], protocol: Protocol) -> list[Pair]:
    name, separator, fields = protocol
    if name == KEY_ONLY:
        return [(line, _NULL_WRITABLE) for line in lines]
    if fields == 1:
        return [line.partition(separator)[::2] for line in lines]
    pairs = []
    for line in lines:
        parts = line.split(separator, fields)
        pairs.append((separator.join(parts[:fields]), b"".join(parts[fields:])))
    return pairs


def _decode_raw(blocks: Iterable[bytes]) -> Iterator[tuple[list[Pair], int]]:
    length_at = _LENGTH.unpack_from
    pending: list[bytes] = []
    missing = 0
    for block in blocks:
        pending.append(block)
        missing -= len(block)
        if missing > 0:
            continue
        data = b"".join(pending)
        pairs, at, size = [], 0, len(data)
        while (end := at + 8) <= size:
            value_at = end = end + length_at(data, at)[0]
            if end > size or (end := end + length_at(data, end - 4)[0]) > size:
                break
            pairs.append((data[at + 4 : value_at - 4], data[value_at:end]))
            at = end
        pending, missing = [data[at:]], end - size
        yield pairs, at
    if any(pending):
        raise TaskError("The command's output ends in the middle of a rawbytes record.")


def whole_records(blocks: Iterable[bytes], delimiter: bytes = b"") -> Iterator[bytes]:
    """The same bytes in blocks that end where a record does. The last may lack its delimiter."""
    pending = bytearray()
    for block in blocks:
        searched = max(len(pending) - len(delimiter) - 1, 0)
        pending += block
        if end := _last_end(pending, searched, delimiter):
            yield bytes(memoryview(pending)[:end])
            del pending[:end]
    if pending:
        yield bytes(pending)


def first_end(block: bytes, delimiter: bytes) -> int:
    """The length of the first record of a block of whole records, with its delimiter."""
    match = re.search(re.escape(delimiter) or rb"\r\n?|\n", block)
    return match.end() if match else len(block)


def split_records(block: bytes, delimiter: bytes) -> list[bytes]:
    if not delimiter:
        return block.splitlines()
    records = block.split(delimiter)
    return records if records[-1] else records[:-1]


def as_lines(block: bytes, delimiter: bytes = b"") -> tuple[bytes, int]:
    """A block of whole records with an LF after each, and their number."""
    if delimiter:
        records = split_records(block, delimiter)
        return b"\n".join(records) + b"\n", len(records)
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not block.endswith(b"\n"):
        block += b"\n"
    return block, block.count(b"\n")


def _last_end(data: bytearray, start: int, delimiter: bytes) -> int:
    if not delimiter:
        # A CR at the very end may be half of a CRLF.
        end = data.rfind(b"\n", start) + 1
        return max(end, data.rfind(b"\r", max(start, end), -1) + 1)
    if data.find(delimiter, start) < 0:
        return 0
    # From the left, since a delimiter such as LF LF can overlap itself.
    return len(data) - len(data.split(delimiter)[-1])

"""Streaming's ways to write pairs to a command and to read them back, a block at a time."""

from collections.abc import Iterable, Iterator
from struct import Struct

from .records import whole_records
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


def serialized(text: bytes) -> bytes:
    """A `Text` as the rawbytes protocol passes it on: behind its length, as a `vint`."""
    if (length := len(text)) < 128:
        return bytes([length]) + text
    size = (length.bit_length() + 7) // 8
    return bytes([0x90 - size]) + length.to_bytes(size) + text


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

"""Just enough of Protocol Buffers to read Hadoop's token files and YARN's token identifiers."""

from collections import defaultdict
from io import BytesIO

_VARINT, _SIZED = 0, 2


def read_varint(stream: BytesIO) -> int:
    """Like every reader here, raises `ValueError` if the data is cut short or malformed."""
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := stream.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    raise ValueError("the data ends in the middle of a number")


def read_sized(stream: BytesIO) -> bytes:
    size = read_varint(stream)
    if size >= 2**31 or len(data := stream.read(size)) < size:
        raise ValueError("the data ends in the middle of a value")
    return data


def sized_fields(message: bytes) -> defaultdict[int, list[bytes]]:
    """A message's texts, bytes and nested messages, by field number. Numbers are passed over."""
    stream, fields = BytesIO(message), defaultdict(list)
    while stream.tell() < len(message):
        number, wire_type = divmod(read_varint(stream), 8)
        if wire_type == _SIZED:
            fields[number].append(read_sized(stream))
        elif wire_type == _VARINT:
            read_varint(stream)
        else:
            raise ValueError("the data is not one of Hadoop's messages")
    return fields

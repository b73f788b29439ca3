"""Hadoop's binary primitives: variable-length integers (`vint` and `vlong` alike) and `Text`."""

from typing import IO


def write_vlong(value: int) -> bytes:
    if -112 <= value <= 127:
        return value.to_bytes(1, signed=True)
    marker, magnitude = (0x88, ~value) if value < 0 else (0x90, value)
    if magnitude.bit_length() > 63:
        raise OverflowError(f"{value} does not fit in a Java long")
    size = (magnitude.bit_length() + 7) // 8
    return bytes([marker - size]) + magnitude.to_bytes(size)


def write_bytes(data: bytes) -> bytes:
    """The data behind its length."""
    return write_vlong(len(data)) + data


def write_text(text: str) -> bytes:
    return write_bytes(text.encode())


def read_vlong(stream: IO[bytes]) -> int:
    """Like every reader here, raises `ValueError` if the data is cut short or malformed."""
    first = int.from_bytes(read_exactly(stream, 1), signed=True)
    if first >= -112:
        return first
    if first >= -120:
        return int.from_bytes(read_exactly(stream, -112 - first))
    return ~int.from_bytes(read_exactly(stream, -120 - first))


def read_bytes(stream: IO[bytes]) -> bytes:
    return read_exactly(stream, read_vlong(stream))


def read_text(stream: IO[bytes]) -> str:
    return read_bytes(stream).decode()


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    if not 0 <= size < 2**31 or len(data := stream.read(size)) < size:
        raise ValueError("the data ends in the middle of a value")
    return data

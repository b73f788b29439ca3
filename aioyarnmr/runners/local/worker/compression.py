"""The codecs that Python has in common with Hadoop: gzip, deflate and bzip2."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

BLOCK = 1 << 18
BZIP2_HEADER = 10
WINDOW_BITS = {".gz": zlib.MAX_WBITS | 16, ".deflate": zlib.MAX_WBITS}

_BLOCK_MARK, _END_MARK = 0x314159265359, 0x177245385090
_MARK_BITS, _CRC_BITS = 48, 32


def compressor(suffix: str) -> Any:
    if suffix in WINDOW_BITS:
        return zlib.compressobj(wbits=WINDOW_BITS[suffix])
    import bz2

    return bz2.BZ2Compressor()


def inflate(blocks: Iterable[bytes], suffix: str) -> Iterator[bytes]:
    """Decompress gzip or deflate, of which a file may hold several streams."""
    stream = None
    for data in blocks:
        while data:
            stream = stream or zlib.decompressobj(WINDOW_BITS[suffix])
            yield stream.decompress(data, BLOCK)
            data = stream.unconsumed_tail
            if stream.eof:
                data, stream = stream.unused_data, None
    if stream:
        yield stream.flush()
        if not stream.eof:
            raise EOFError("Unexpected end of input stream")


def check_bzip2_header(header: bytes) -> None:
    """A search for marks would take any other file for an empty one."""
    if header and header[:3] != b"BZh":
        raise OSError("It is not in the bzip2 format")
    if header and int.from_bytes(header[4:]) not in (_BLOCK_MARK, _END_MARK):
        raise EOFError("Unexpected end of input stream")


def bzip2_blocks(blocks: Iterable[bytes], start: int) -> Iterator[tuple[int, bytes]]:
    """Each bzip2 block that begins in `blocks`, with its offset, as a stream of its own.

    Blocks are found by a mark that may lie at any bit, which is what lets Hadoop split a file.
    """
    data, opened = b"", None
    for block in blocks:
        searched = max(len(data) * 8 - _MARK_BITS + 1, 0)
        data += block
        marks = [
            (bit, mark) for mark in (_BLOCK_MARK, _END_MARK) for bit in _find(data, mark, searched)
        ]
        for bit, mark in sorted(marks):
            if opened is not None:
                yield start + opened // 8, _as_stream(data, opened, bit)
            opened = bit if mark == _BLOCK_MARK else None
        done = max(len(data) - _MARK_BITS // 8, 0) if opened is None else opened // 8
        data, start, opened = data[done:], start + done, opened and opened % 8
    if opened is not None:
        raise EOFError("Unexpected end of input stream")


def bunzip(stream: bytes) -> Iterator[bytes]:
    import bz2

    decompressor = bz2.BZ2Decompressor()
    yield decompressor.decompress(stream, BLOCK)
    while not decompressor.eof:
        if decompressor.needs_input:
            raise EOFError("A bzip2 block is cut short")
        yield decompressor.decompress(b"", BLOCK)


def _find(data: bytes, mark: int, first_bit: int) -> Iterator[int]:
    for shift in range(8):
        whole_bytes = (mark << 8 - shift).to_bytes(7)[1:6]
        at = first_bit // 8
        while (at := data.find(whole_bytes, at + 1)) > 0:
            bit = (at - 1) * 8 + shift
            is_new = first_bit <= bit <= len(data) * 8 - _MARK_BITS
            if is_new and _bits(data, bit, _MARK_BITS) == mark:
                yield bit


def _bits(data: bytes, start: int, count: int) -> int:
    end = start + count
    return int.from_bytes(data[start // 8 : -(-end // 8)]) >> -end % 8 & (1 << count) - 1


def _as_stream(data: bytes, start: int, end: int) -> bytes:
    """A stream of one block ends with the checksum that follows the block's mark."""
    ending = _END_MARK << _CRC_BITS | _bits(data, start + _MARK_BITS, _CRC_BITS)
    size = end - start + _MARK_BITS + _CRC_BITS
    bits = _bits(data, start, end - start) << _MARK_BITS + _CRC_BITS | ending
    return b"BZh9" + (bits << -size % 8).to_bytes(-(-size // 8))

"""Hadoop's codecs, and reading and writing those that Python has too.

Local workers import this, so it uses only the standard library.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

# The suffix of each codec that Python has, by its class in `org.apache.hadoop.io.compress`.
SUFFIXES = {
    "DefaultCodec": ".deflate",
    "DeflateCodec": ".deflate",
    "GzipCodec": ".gz",
    "BZip2Codec": ".bz2",
}
# Hadoop's other codecs, and the two for LZO that many clusters add.
JAVA_ONLY_SUFFIXES = (".snappy", ".lz4", ".zst", ".lzo", ".lzo_deflate")
ALL_SUFFIXES = (*SUFFIXES.values(), *JAVA_ONLY_SUFFIXES)
UNSPLITTABLE_SUFFIXES = tuple(suffix for suffix in ALL_SUFFIXES if suffix != ".bz2")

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


class Decompressor:
    """Decompresses a file piece by piece, in bounded memory. It may hold several streams."""

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        self._stream: Any = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        """What the next bytes of the file come to, in pieces of at most `BLOCK`."""
        has_more = bool(data)
        while has_more:
            self._stream = stream = self._stream or self._new_stream()
            yield (piece := stream.decompress(data, BLOCK))
            if stream.eof:
                data, self._stream = stream.unused_data, None
                has_more = bool(data)
            else:
                data = getattr(stream, "unconsumed_tail", b"")  # bz2 keeps its own
                has_more = bool(data or piece)

    def finish(self) -> None:
        """Raise `EOFError` if the file ended in the middle of a stream."""
        if self._stream:
            raise EOFError("Unexpected end of input stream")

    def _new_stream(self) -> Any:
        if self._suffix in WINDOW_BITS:
            return zlib.decompressobj(WINDOW_BITS[self._suffix])
        import bz2

        return bz2.BZ2Decompressor()


def decompress(blocks: Iterable[bytes], suffix: str) -> Iterator[bytes]:
    """The contents of a whole compressed file."""
    decompressor = Decompressor(suffix)
    for block in blocks:
        yield from decompressor.feed(block)
    decompressor.finish()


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

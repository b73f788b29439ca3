"""Reading a job's output files back as pairs, in constant memory."""

import bz2
import posixpath
import zlib
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterator
from contextlib import aclosing
from typing import Any

import anyio

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import OutputFormatError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.python import decode_lines
from aioyarnmr.submission.java_classes import output_format
from aioyarnmr.submission.output import OUTPUT

BATCH = 64 * 1024  # bytes decoded between turns of the event loop

_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    ".gz": lambda: zlib.decompressobj(zlib.MAX_WBITS | 16),
    ".deflate": zlib.decompressobj,
    ".bz2": bz2.BZ2Decompressor,
}
_OTHER_CODECS = (".snappy", ".lz4", ".zst", ".lzo", ".lzo_deflate")


async def read_pairs(
    fs: FileSystem, conf: Configuration
) -> AsyncGenerator[Iterator[tuple[Any, Any]], None]:
    """The pairs in a job's output, in batches."""
    if OUTPUT not in conf or not output_format(conf).endswith("TextOutputFormat"):
        what = f"is in {output_format(conf)}" if OUTPUT in conf else "is no folder"
        raise OutputFormatError(f"results() reads text, and this job's output {what}.")
    encoding = conf.get("aioyarnmr.output.format", "text")
    separator = conf.get("mapreduce.output.textoutputformat.separator", "\t")
    async for file in fs.walk(conf[OUTPUT]):
        below = file.path.removeprefix(await fs.resolve(conf[OUTPUT]))
        if file.is_dir or "/_" in below or "/." in below:
            continue
        async with fs.open(file.path) as reader, aclosing(_lines(file.path, reader)) as batches:
            async for lines in batches:
                yield decode_lines(lines, encoding, separator)
                await anyio.lowlevel.checkpoint()


async def _lines(path: str, chunks: AsyncIterable[bytes]) -> AsyncGenerator[list[bytes], None]:
    unfinished = bytearray()
    async with aclosing(_decompressed(path, chunks)) as pieces:
        async for piece in pieces:
            for start in range(0, len(piece), BATCH):
                whole, newline, rest = piece[start : start + BATCH].rpartition(b"\n")
                if newline:
                    yield (bytes(unfinished) + whole).split(b"\n")
                    unfinished.clear()
                unfinished += rest
    if unfinished:
        yield [bytes(unfinished)]


async def _decompressed(path: str, chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
    ending = posixpath.splitext(path)[1]
    if ending in _OTHER_CODECS:
        raise OutputFormatError(
            f"results() cannot decompress {path}. Write the output with GzipCodec, BZip2Codec or "
            "DefaultCodec, or fetch the files with cluster.fs."
        )
    decompressor = _DECOMPRESSORS[ending]() if ending in _DECOMPRESSORS else None
    async for chunk in chunks:
        if decompressor is None:
            yield chunk
            continue
        while piece := await anyio.to_thread.run_sync(decompressor.decompress, chunk, 16 * BATCH):
            yield piece
            if decompressor.eof:
                break
            chunk = getattr(decompressor, "unconsumed_tail", b"")  # bz2 keeps its own
    if decompressor and not decompressor.eof:
        raise OutputFormatError(f"{path} is cut short.")

"""Reading a job's output files back as pairs, in constant memory. Nothing here unpickles."""

import json
import posixpath
import zlib
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Iterator
from contextlib import aclosing
from itertools import repeat
from typing import TYPE_CHECKING, Any, cast

import anyio

from aioyarnmr.compression import ALL_SUFFIXES, READABLE_SUFFIXES, Decompressor
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import OutputFormatError
from aioyarnmr.formats import FORMATS, Format, Table, Text, to_format
from aioyarnmr.hdfs import escape_glob
from aioyarnmr.python.packing import OUTPUT_ENCODING, OUTPUT_FORMAT, OUTPUT_TABLE
from aioyarnmr.python.runtime.failures import excerpt
from aioyarnmr.python.runtime.pairs import parse_pair
from aioyarnmr.runners.output import OUTPUT
from aioyarnmr.runners.running_job import RunningJob
from aioyarnmr.submission.java_classes import output_format
from aioyarnmr.tables import import_reading
from aioyarnmr.tables.listing import Listing, partition_of

if TYPE_CHECKING:
    import pyarrow

    from aioyarnmr.tables.reading import OpenTable

BATCH = 64 * 1024  # bytes decoded between turns of the event loop


async def locate_output(job: RunningJob) -> tuple[str, Format]:
    """The output of a job that has succeeded, as a glob, and the format that it was written in."""
    conf = await job.get_conf()
    if OUTPUT not in conf:
        raise OutputFormatError(f"{job.id} has no output folder.")
    await job.list_output(conf[OUTPUT])  # raises if it has been replaced since
    # As a URI, which another cluster refuses, though it may have a folder of the same name.
    glob = (await job.fs.qualify("/")).removesuffix("/") + escape_glob(conf[OUTPUT])
    if OUTPUT_TABLE in conf:
        return glob, await _table_format(conf)
    name = conf.get(OUTPUT_FORMAT, "text")
    written_as = Text(encoding=conf.get(OUTPUT_ENCODING, "utf-8")) if name == "text" else name
    return glob, to_format(written_as)


async def read_pairs(job: RunningJob) -> AsyncGenerator[Iterator[tuple[Any, Any]], None]:
    """The pairs in the output of a job that has succeeded, in batches."""
    conf = await job.get_conf()
    if OUTPUT_TABLE in conf:
        async with aclosing((await _open_table(job, conf)).rows()) as lists:
            async for rows in lists:
                yield zip(repeat(None), rows)
        return
    if OUTPUT not in conf or not output_format(conf).endswith("TextOutputFormat"):
        what = f"is in {output_format(conf)}" if OUTPUT in conf else "is no folder"
        raise OutputFormatError(f"results() reads text, and this job's output {what}.")
    written_as, encoding = conf.get(OUTPUT_FORMAT, "text"), conf.get(OUTPUT_ENCODING, "utf-8")
    separator = conf.get("mapreduce.output.textoutputformat.separator", "\t")
    for file in await job.list_output(conf[OUTPUT]):
        async with job.open_output(file) as reader, aclosing(_lines(file.path, reader)) as batches:
            async for lines in batches:
                yield decode_lines(lines, written_as, separator, encoding)
                await anyio.lowlevel.checkpoint()


async def read_arrow(job: RunningJob) -> "pyarrow.Table":
    """The whole output of a job that has succeeded."""
    await import_reading()
    from aioyarnmr.tables.reading import pairs_to_table

    if OUTPUT_TABLE in (conf := await job.get_conf()):
        return await (await _open_table(job, conf)).read_all()
    async with aclosing(read_pairs(job)) as batches:
        pairs = [pair async for batch in batches for pair in batch]
    return await anyio.to_thread.run_sync(pairs_to_table, pairs)


async def _table_format(conf: Configuration) -> Table:
    """The format that reads the job's table as it was written."""
    await import_reading()
    from aioyarnmr.python.runtime.tables.values import unpack_schema

    options = json.loads(conf[OUTPUT_TABLE])
    options |= {"schema": unpack_schema(options["schema"]) or None, "partition_by": ()}
    return cast(Table, FORMATS[conf[OUTPUT_FORMAT]](**options))


async def _open_table(job: RunningJob, conf: Configuration) -> "OpenTable":
    table, files = await _table_format(conf), await job.list_output(conf[OUTPUT])
    from aioyarnmr.tables.reading import OpenTable

    def listing() -> Listing:
        folders = dict.fromkeys(posixpath.dirname(file.path) for file in files)
        partitions = {each: partition_of(each.removeprefix(conf[OUTPUT])) for each in folders}
        return Listing([file for file in files if file.length], partitions)

    found = await anyio.to_thread.run_sync(listing)
    return await OpenTable.open(job.fs, found, table, error=OutputFormatError)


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


def decode_lines(
    lines: Iterable[bytes], output_format: str, separator: str = "\t", encoding: str = "utf-8"
) -> Iterator[tuple[Any, Any]]:
    """Decode lines, given without their endings, that were written as "pairs" or as "text".

    Raises:
        OutputFormatError: A line is not in that format.
    """
    parse = parse_pair if output_format == "pairs" else lambda line: line.partition(separator)[::2]
    for line in lines:
        try:
            yield parse(line.decode(encoding))
        except (ValueError, RecursionError) as error:
            raise OutputFormatError(
                f"The output line {excerpt(line)} cannot be read as {output_format}: {error}.",
                "Read the files as they are with cluster.fs.",
            ) from error


async def _decompressed(path: str, chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes, None]:
    suffix = posixpath.splitext(path)[1]
    if suffix in ALL_SUFFIXES and suffix not in READABLE_SUFFIXES:
        raise OutputFormatError(
            f"results() cannot decompress {path}.",
            "Write the output with another codec, such as GzipCodec or SnappyCodec, or fetch the "
            "files with cluster.fs.",
        )
    decompressor = Decompressor(suffix) if suffix in READABLE_SUFFIXES else None
    async for chunk in chunks:
        if decompressor is None:
            yield chunk
            continue
        pieces = decompressor.feed(chunk)
        try:
            while (piece := await anyio.to_thread.run_sync(next, pieces, None)) is not None:
                yield piece
        except (zlib.error, OSError) as error:
            raise OutputFormatError(f"{path} cannot be decompressed: {error}.") from error
    try:
        if decompressor:
            decompressor.finish()
    except EOFError:
        raise OutputFormatError(f"{path} is cut short.") from None

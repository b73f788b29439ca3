"""Output in the codecs that sites choose, as Hadoop itself writes it."""

import asyncio
import random

import pytest

from aioyarnmr import Command
from aioyarnmr.compression import decompress

COMPRESS = "mapreduce.output.fileoutputformat.compress"
SNAPPY = {COMPRESS: True, f"{COMPRESS}.codec": "org.apache.hadoop.io.compress.SnappyCodec"}
# Hadoop cuts a line that is longer than its buffer into several chunks of one block.
LINES = [*(f"line {number}" for number in range(60_000)), random.Random(0).randbytes(400_000).hex()]
# Written by Hadoop 3.4.2's Lz4Codec, whose library the sandbox lacks.
LZ4 = bytes.fromhex(
    "0000017c0000001fd1746f206265206f72206e6f74200d00110a06000f1300ff4d506f2062650a"
)


async def test_results_reads_snappy(workspace):
    fs, source = workspace.cluster.fs, f"{workspace.folder}/lines"
    await fs.write_bytes(source, "\n".join(LINES).encode())

    async def check(command, expected):
        output = f"{workspace.folder}/{command}"
        job = workspace.job(inputs=[source], output=output, mapper=Command(command), conf=SNAPPY)
        await job.run()
        assert await fs.exists(f"{output}/part-00000.snappy")
        assert [line async for line, _ in job.results()] == expected

    await asyncio.gather(check("cat", LINES), check("true", []))


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_blocks_are_read_however_the_file_arrives(size):
    data = LZ4 * 2
    pieces = [data[start : start + size] for start in range(0, len(data), size)]
    assert b"".join(decompress(pieces, ".lz4")) == b"to be or not to be\n" * 40


@pytest.mark.parametrize("suffix", [".lz4", ".snappy"])
@pytest.mark.parametrize("data", [LZ4[:-1], LZ4[:2], b"misnamed text", LZ4[:8] + b"\xff" * 31])
def test_a_damaged_file_is_an_error(data, suffix):
    with pytest.raises((OSError, EOFError)):
        list(decompress([data], suffix))

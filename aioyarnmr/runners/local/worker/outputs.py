"""Writing a part file as `TextOutputFormat` does, and committing an attempt's files."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain

from .compression import compressor
from .protocols import decode
from .records import as_lines, whole_records
from .reporter import FILE_OUTPUT, Reporter
from .spec import KEY_ONLY, RAW_BYTES, JobSpec, Pair, Protocol

Lines = Iterator[tuple[bytes, int]]
"""Blocks of output, each with the number of records in it."""


def command_lines(blocks: Iterable[bytes], protocol: Protocol, separator: bytes) -> Lines:
    """What Hadoop writes for a command's output."""
    if protocol.name == KEY_ONLY:
        return map(as_lines, whole_records(blocks))
    return (format_pairs(pairs, protocol, separator) for pairs, _ in decode(blocks, protocol))


def format_pairs(pairs: list[Pair], origin: Protocol, separator: bytes) -> tuple[bytes, int]:
    """The protocol that read the pairs decides their Java types, and so how they print."""
    if origin.name == KEY_ONLY:
        lines = [key for key, _ in pairs]
    elif origin.name == RAW_BYTES:
        lines = [
            key.hex(" ").encode() + separator + value.hex(" ").encode() for key, value in pairs
        ]
    else:
        lines = list(map(separator.join, pairs))
    return b"\n".join([*lines, b""]), len(lines)


def write_part(path: str, lines: Lines, job: JobSpec, reporter: Reporter, counter: str) -> None:
    def counted() -> Iterator[bytes]:
        for block, records in lines:
            reporter.count(counter, records)
            if block and job.output_format != "NullOutputFormat":
                yield block

    blocks = counted()
    first = next(blocks, b"")
    if not first and job.output_format != "TextOutputFormat":
        return
    codec = job.output_suffix and compressor(job.output_suffix)
    with open(path + job.output_suffix, "xb") as file:
        for block in chain([first], blocks):
            file.write(codec.compress(block) if codec else block)
        file.write(codec.flush() if codec else b"")
        reporter.count("BYTES_WRITTEN", file.tell(), FILE_OUTPUT)


def commit(source: str, target: str) -> None:
    """Move the part file, and any files that the command put beside it, into the job's output."""
    for entry in list(os.scandir(source)):
        if entry.is_dir(follow_symlinks=False):
            os.makedirs(f"{target}/{entry.name}", exist_ok=True)
            commit(entry.path, f"{target}/{entry.name}")
        else:
            os.replace(entry.path, f"{target}/{entry.name}")

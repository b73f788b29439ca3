"""Finding where records end in a stream of blocks, as Hadoop's `LineReader` does.

An empty delimiter stands for any of LF, CR and CRLF.
"""

import re
from collections.abc import Iterable, Iterator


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

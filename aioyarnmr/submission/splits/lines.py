"""Cuts files after every so many lines, as `NLineInputFormat` does."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise

import anyio.lowlevel

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobDefinitionError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.files import FileStatus
from aioyarnmr.submission.splits.formats import InputFormat
from aioyarnmr.submission.splits.limits import SplitLimits
from aioyarnmr.submission.splits.split import FileRange, Split

_LINES_PER_MAP = "mapreduce.input.lineinputformat.linespermap"
_BYTES_PER_TURN = 32 * 1024


class LineGroups:
    """Finds where each group of lines ends in a stream. LF, CR and CRLF all end a line."""

    def __init__(self, lines_per_group: int) -> None:
        self.ends: list[int] = []
        self._group = lines_per_group
        self._lines = 0
        self._offset = 0
        self._held = b""

    def feed(self, chunk: bytes) -> None:
        data = self._held + chunk
        # A last CR may be the first half of a CRLF.
        self._held = b"\r" if data.endswith(b"\r") else b""
        data = data.removesuffix(self._held)
        lines = data.splitlines(keepends=True)
        if lines and not lines[-1].endswith((b"\n", b"\r")):
            lines.pop()
        line_ends = list(accumulate(map(len, lines), initial=self._offset))
        self.ends += line_ends[self._group - self._lines % self._group :: self._group]
        self._lines += len(lines)
        self._offset += len(data)

    def finish(self) -> list[int]:
        size = self._offset + len(self._held)
        return self.ends if size == 0 or self.ends[-1:] == [size] else [*self.ends, size]


async def split_by_lines(
    fs: FileSystem, files: Sequence[FileStatus], conf: Configuration, input_format: InputFormat
) -> Iterator[Split]:
    """Reads the files now, and leaves making the splits to whoever iterates."""
    limits = SplitLimits(conf)
    lines_per_map = conf.get_int(_LINES_PER_MAP, 1)
    if lines_per_map < 1:
        raise JobDefinitionError(f"{_LINES_PER_MAP} must be at least 1, not {lines_per_map}.")
    found = 0

    async def read(file: FileStatus) -> Iterator[Split]:
        nonlocal found
        if not input_format.can_split(file.path):
            raise JobDefinitionError(
                f"NLineInputFormat cannot count the lines of the compressed file {file.path}. "
                "Decompress it, or use TextInputFormat."
            )
        groups = LineGroups(lines_per_map)
        async with fs.open(file.path) as reader:
            async for chunk in reader:
                for start in range(0, len(chunk), _BYTES_PER_TURN):
                    groups.feed(chunk[start : start + _BYTES_PER_TURN])
                    limits.check_count(found + len(groups.ends) - 1)
                    await anyio.lowlevel.checkpoint()
        found += len(groups.ends[1:])
        return _splits(await fs.qualify(file.path), groups.finish())

    return chain.from_iterable(await map_bounded(read, files))


def _splits(path: str, group_ends: list[int]) -> Iterator[Split]:
    # A task reads one line past its end and skips its first, so each cut is one byte early.
    cuts = [end - 1 for end in group_ends]
    # A split that starts at 0 skips nothing. Java cuts there after a blank first line, and so
    # reads that line twice.
    if cuts[:1] == [0] and len(cuts) > 1:
        del cuts[0]
    for start, end in pairwise([0, *cuts]):
        yield Split((FileRange(path, start, end - start),))

"""Cuts input files into splits, by bytes or by lines, as Hadoop's input formats do."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise

import anyio.lowlevel
import anyio.to_thread

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobDefinitionError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.files import FileRange, FileStatus, Split
from aioyarnmr.python.packing import DELIMITER, OUTPUT_FORMAT
from aioyarnmr.submission.splits.formats import InputFormat, SplitLimits, input_format, uses_new_api
from aioyarnmr.submission.splits.placement import (
    LocatedFile,
    Packer,
    hosts_at_start,
    hosts_with_most_bytes,
    locate,
)

_SPLIT = "mapreduce.input.fileinputformat.split"
# A file's last split may be this much longer than the others.
_SLOP = 1.1
# Each file's locations cost a request, and where a small file is read from matters little.
MANY_FILES = 1000
SMALL_FILE = 8 * 2**20
_LINES_PER_MAP = "mapreduce.input.lineinputformat.linespermap"
_BYTES_PER_TURN = 32 * 1024


async def compute_splits(
    fs: FileSystem,
    files: Sequence[FileStatus],
    conf: Configuration,
    *,
    locate_small_files: bool = True,
) -> list[Split]:
    """The job's splits, longest first. The API and the input format are read from `conf`."""
    chosen = input_format(conf)
    smallest = 1 if locate_small_files and len(files) <= MANY_FILES else SMALL_FILE
    if chosen.kind == "lines":
        lazy_splits = await split_by_lines(fs, files, conf, chosen)
    else:
        strategy = _split_by_bytes if chosen.kind == "bytes" else _combine
        lazy_splits = await strategy(fs, files, conf, chosen, smallest)
    splits = await anyio.to_thread.run_sync(_longest_first, lazy_splits)
    SplitLimits(conf).check_count(len(splits))
    return splits


def _longest_first(splits: Iterable[Split]) -> list[Split]:
    return sorted(splits, key=lambda split: -split.length)


async def _split_by_bytes(
    fs: FileSystem,
    files: Sequence[FileStatus],
    conf: Configuration,
    chosen: InputFormat,
    smallest: int,
) -> Iterator[Split]:
    starts = await anyio.to_thread.run_sync(_split_starts, files, conf, chosen)
    SplitLimits(conf).check_count(sum(map(len, starts)))
    hosts = hosts_at_start if uses_new_api(conf) else hosts_with_most_bytes

    def cut(file: LocatedFile, starts: range) -> Iterator[Split]:
        for start in starts:
            length = file.length - start if start == starts[-1] else starts.step
            yield Split((FileRange(file.path, start, length),), hosts(file.blocks, start, length))

    located = await _locate(fs, files, conf, smallest)
    return (split for splits in map(cut, located, starts) for split in splits)


def _split_starts(
    files: Sequence[FileStatus], conf: Configuration, chosen: InputFormat
) -> list[range]:
    smallest = max(conf.get_int(f"{_SPLIT}.minsize", 1), chosen.min_split_size)
    if uses_new_api(conf):
        largest = conf.get_int(f"{_SPLIT}.maxsize", 2**63)
    else:
        maps = conf.get_int("mapreduce.job.maps", 2)
        largest = sum(file.length for file in files) // max(maps, 1)

    def starts(file: FileStatus) -> range:
        size = max(smallest, min(largest, file.block_size))
        full, rest = divmod(file.length, size)
        if not full or not chosen.can_split(file.path):
            return range(1)
        return range(0, (full + ((size + rest) / size > _SLOP)) * size, size)

    return [starts(file) for file in files]


async def _combine(
    fs: FileSystem,
    files: Sequence[FileStatus],
    conf: Configuration,
    chosen: InputFormat,
    smallest: int,
) -> Iterator[Split]:
    packer = Packer(conf, chosen)
    SplitLimits(conf).check_count(await anyio.to_thread.run_sync(packer.fewest_splits, files))
    # With no largest size, it is the hosts that divide the input.
    is_sized = conf.get_int(f"{_SPLIT}.maxsize", 0) > 0
    return packer.pack(await _locate(fs, files, conf, smallest if is_sized else 1))


async def _locate(
    fs: FileSystem, files: Sequence[FileStatus], conf: Configuration, smallest: int
) -> Iterator[LocatedFile]:
    """Asks where the files of at least `smallest` bytes are.

    The result is lazy, because each object that is held lengthens the garbage collector's pauses.
    """
    hosts_wanted = SplitLimits(conf).max_hosts > 0
    paths = [file.path for file in files if hosts_wanted and file.length >= smallest]
    blocks = dict(zip(paths, await map_bounded(fs.get_block_locations, paths), strict=True))
    root = (await fs.qualify("/")).removesuffix("/")
    return (locate(root + file.path, file, blocks.get(file.path, ())) for file in files)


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
    # Java's own format ignores a delimiter, but a Python job that reads bytes keeps each CR.
    cr_stands_for = b" " if OUTPUT_FORMAT in conf and conf.get(DELIMITER) == "\n" else b"\r"
    found = 0

    async def read(file: FileStatus) -> Iterator[Split]:
        nonlocal found
        if not input_format.can_split(file.path):
            raise JobDefinitionError(
                f"NLineInputFormat cannot count the lines of the compressed file {file.path}.",
                "Decompress it, or use TextInputFormat.",
            )
        groups = LineGroups(lines_per_map)
        async with fs.open(file.path) as reader:
            async for chunk in reader:
                for start in range(0, len(chunk), _BYTES_PER_TURN):
                    groups.feed(
                        chunk[start : start + _BYTES_PER_TURN].replace(b"\r", cr_stands_for)
                    )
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

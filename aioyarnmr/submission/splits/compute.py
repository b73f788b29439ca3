"""Cuts input files into splits, as `FileInputFormat` does in either API."""

from collections.abc import Iterable, Iterator, Sequence

import anyio.to_thread

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.conf import Configuration
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.files import FileStatus
from aioyarnmr.submission.splits.blocks import (
    LocatedFile,
    hosts_at_start,
    hosts_with_most_bytes,
    locate,
)
from aioyarnmr.submission.splits.combined import Packer
from aioyarnmr.submission.splits.formats import InputFormat, input_format, uses_new_api
from aioyarnmr.submission.splits.limits import SplitLimits
from aioyarnmr.submission.splits.lines import split_by_lines
from aioyarnmr.submission.splits.split import FileRange, Split

_SPLIT = "mapreduce.input.fileinputformat.split"
# A file's last split may be this much longer than the others.
_SLOP = 1.1
# Each file's locations cost a request, and where a small file is read from matters little.
MANY_FILES = 1000
SMALL_FILE = 8 * 2**20


async def compute_splits(
    fs: FileSystem, files: Sequence[FileStatus], conf: Configuration
) -> list[Split]:
    """The job's splits, longest first. The API and the input format are read from `conf`."""
    chosen = input_format(conf)
    strategy = {"bytes": _split_by_bytes, "lines": split_by_lines, "combined": _combine}
    lazy_splits = await strategy[chosen.kind](fs, files, conf, chosen)
    splits = await anyio.to_thread.run_sync(_longest_first, lazy_splits)
    SplitLimits(conf).check_count(len(splits))
    return splits


def _longest_first(splits: Iterable[Split]) -> list[Split]:
    return sorted(splits, key=lambda split: -split.length)


async def _split_by_bytes(
    fs: FileSystem, files: Sequence[FileStatus], conf: Configuration, chosen: InputFormat
) -> Iterator[Split]:
    starts = await anyio.to_thread.run_sync(_split_starts, files, conf, chosen)
    SplitLimits(conf).check_count(sum(map(len, starts)))
    hosts = hosts_at_start if uses_new_api(conf) else hosts_with_most_bytes

    def cut(file: LocatedFile, starts: range) -> Iterator[Split]:
        for start in starts:
            length = file.length - start if start == starts[-1] else starts.step
            yield Split((FileRange(file.path, start, length),), hosts(file.blocks, start, length))

    located = await _locate(fs, files, conf, may_skip=True)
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
    fs: FileSystem, files: Sequence[FileStatus], conf: Configuration, chosen: InputFormat
) -> Iterator[Split]:
    packer = Packer(conf, chosen)
    SplitLimits(conf).check_count(await anyio.to_thread.run_sync(packer.fewest_splits, files))
    # With no largest size, it is the hosts that divide the input.
    is_sized = conf.get_int(f"{_SPLIT}.maxsize", 0) > 0
    return packer.pack(await _locate(fs, files, conf, may_skip=is_sized))


async def _locate(
    fs: FileSystem, files: Sequence[FileStatus], conf: Configuration, *, may_skip: bool
) -> Iterator[LocatedFile]:
    """Lazy, because each object that is held lengthens the garbage collector's pauses."""
    smallest = SMALL_FILE if may_skip and len(files) > MANY_FILES else 1
    hosts_wanted = SplitLimits(conf).max_hosts > 0
    paths = [file.path for file in files if hosts_wanted and file.length >= smallest]
    blocks = dict(zip(paths, await map_bounded(fs.get_block_locations, paths), strict=True))
    root = (await fs.qualify("/")).removesuffix("/")
    return (locate(root + file.path, file, blocks.get(file.path, ())) for file in files)

"""Turns a job's input patterns into the files that its tasks read."""

from collections.abc import Sequence
from functools import partial

import anyio.to_thread

from aioyarnmr.compression import BZIP2_HEADER, check_bzip2_header
from aioyarnmr.concurrency import map_bounded
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import (
    Advice,
    JobDefinitionError,
    PathIsDirectoryError,
    PathNotFoundError,
    UnsupportedError,
)
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.files import FileStatus
from aioyarnmr.submission.splits.formats import input_format

_HEAD_BYTES = 1024
_PATH_FILTER = "mapreduce.input.pathFilter.class"
_RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
_IGNORE_FOLDERS = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"


async def list_inputs(
    fs: FileSystem,
    patterns: Sequence[str],
    conf: Configuration,
    hidden: list[FileStatus] | None = None,
) -> list[FileStatus]:
    """The files that the patterns match and those in the folders that they match, in order.

    The hidden folders that a recursive listing passes over are added to `hidden`.
    """
    reads_map_files = input_format(conf).reads_map_files
    if path_filter := conf.get(_PATH_FILTER, "").strip():
        raise UnsupportedError(
            f"Only Java can run the path filter {path_filter} ({_PATH_FILTER}).",
            Advice("Choose the files with a glob, or run the job's own driver with {JarJob}."),
        )
    if not patterns:
        raise JobDefinitionError("The job has no input.", Advice("Give it {inputs=}."))

    found = await map_bounded(partial(match_input, fs), patterns)
    matches = [match for matches in found for match in matches]
    entries = await _open_folders(fs, matches, hidden, recursive=conf.get_bool(_RECURSIVE, False))

    folders = [entry for entry in entries if entry.is_dir]
    if folders and reads_map_files:
        data = iter(await map_bounded(partial(_map_file_data, fs), folders))
        return [next(data) if entry.is_dir else entry for entry in entries]
    if folders and not conf.get_bool(_IGNORE_FOLDERS, False):
        raise _sub_folder_error(folders[0])
    return [entry for entry in entries if not entry.is_dir]


async def read_head(fs: FileSystem, path: str) -> bytes:
    """Enough of a file to tell its format."""
    async with fs.open(path, 0, _HEAD_BYTES) as reader:
        return b"".join([chunk async for chunk in reader])


async def check_bzip2_files(fs: FileSystem, files: list[FileStatus], conf: Configuration) -> None:
    """Hadoop searches a .bz2 file for blocks, and takes one that has none for an empty input."""

    async def check(path: str) -> None:
        header = (await read_head(fs, path))[:BZIP2_HEADER]
        try:
            check_bzip2_header(header)
        except (OSError, EOFError) as error:
            raise JobDefinitionError(
                f"Cannot read the input {path}: {error}.", "Compress it with bzip2, or rename it."
            ) from None

    if input_format(conf).unsplittable_suffixes:  # the others take no notice of a file's name
        await map_bounded(check, [f.path for f in files if f.path.lower().endswith(".bz2")])


def _visible(entries: list[FileStatus]) -> list[FileStatus]:
    return [entry for entry in entries if not entry.name.startswith(("_", "."))]


def _hidden_folders(listings: list[list[FileStatus]]) -> list[FileStatus]:
    entries = (entry for listing in listings for entry in listing)
    return [entry for entry in entries if entry.is_dir and entry.name.startswith(("_", "."))]


async def match_input(fs: FileSystem, pattern: str) -> list[FileStatus]:
    """What the pattern matches, which must be something that is not hidden."""
    matches = await fs.glob(pattern)
    if visible := await anyio.to_thread.run_sync(_visible, matches):
        return visible
    if matches:
        raise PathNotFoundError(
            f"The input {pattern} matches only hidden names, such as {matches[0].name}: Hadoop "
            "skips those that start with '_' or '.'.",
            "Rename the input.",
        )
    if any(character in pattern for character in "*?[{\\"):
        raise PathNotFoundError(
            f"The input pattern {pattern} matches nothing.",
            "Correct it; if one of * ? [ { \\ is part of the name, put a backslash before it.",
        )
    raise PathNotFoundError(
        f"The input {await fs.qualify(pattern)} does not exist.",
        Advice("Correct the path, or copy the data there with {cluster.fs.upload()}."),
    )


async def _open_folders(
    fs: FileSystem, matches: list[FileStatus], hidden: list[FileStatus] | None, *, recursive: bool
) -> list[FileStatus]:
    """Puts each folder's entries in its place. A whole level is listed side by side."""
    entries = matches
    while folders := [entry.path for entry in entries if entry.is_dir]:
        listings = await map_bounded(fs.listdir, folders)
        entries = await anyio.to_thread.run_sync(_splice, entries, listings)
        if not recursive:
            break
        if hidden is not None:
            hidden += await anyio.to_thread.run_sync(_hidden_folders, listings)
    return entries


def _splice(entries: list[FileStatus], listings: list[list[FileStatus]]) -> list[FileStatus]:
    contents = map(_visible, listings)
    return [item for entry in entries for item in (next(contents) if entry.is_dir else [entry])]


async def _map_file_data(fs: FileSystem, folder: FileStatus) -> FileStatus:
    """Sequence-file formats take a sub-folder for a MapFile."""
    try:
        data = await fs.stat(f"{folder.path}/data")
    except FileNotFoundError:
        raise _sub_folder_error(folder) from None
    if data.is_dir:
        raise _sub_folder_error(folder)
    return data


def _sub_folder_error(folder: FileStatus) -> PathIsDirectoryError:
    return PathIsDirectoryError(
        f"The input holds a sub-folder, {folder.path}.",
        f"Set {_RECURSIVE}=true to read it, or {_IGNORE_FOLDERS}=true to skip it.",
    )

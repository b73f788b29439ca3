"""`fs`: the verbs of `hadoop fs`, with its flags and the columns that it prints."""

from __future__ import annotations

import os
import posixpath
import stat
import sys
from argparse import Namespace
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from datetime import datetime

import anyio

import aioyarnmr
from aioyarnmr.cli.operands import Item, Operands, destinations
from aioyarnmr.cli.output import answer, pass_on, plain, progress_bar, show, show_json, write_local
from aioyarnmr.cli.parser import Parser, Verbs
from aioyarnmr.concurrency import map_bounded

KILOBYTE = 1024
CHUNK = 1 << 20

_TESTS: dict[str, tuple[str, Callable[[aioyarnmr.FileStatus], bool]]] = {
    "-e": ("exists", lambda status: True),
    "-d": ("is a folder", lambda status: status.is_dir),
    "-f": ("is a file", lambda status: not status.is_dir),
    "-s": ("is not empty", lambda status: status.length > 0),
    "-z": ("is empty", lambda status: status.length == 0),
}

_REFUSED = {
    "-rmr": "Use -rm -r.",
    "-lsr": "Use -ls -R.",
    "-dus": "Use -du -s.",
    "-text": "Use -cat, piped to zcat or bzcat if need be.",
    "-cp": "Pipe -cat to `-put - TARGET`.",
}

VERBS = Verbs(
    "fs", "Work with files, as `hadoop fs` does. A path on the cluster may be a glob.", _REFUSED
)
read = VERBS.read


def _sizes_flags(parser: Parser) -> None:
    parser.add("paths", nargs="*", metavar="PATH", help="by default, the home folder")
    parser.switch("-h", dest="human", help="write sizes as 1.5 K, 2 M")


def _ls_flags(parser: Parser) -> None:
    _sizes_flags(parser)
    parser.switch("-R", dest="recursive", help="list all that is below")
    parser.switch("-d", dest="folders_as_files", help="list a folder, not what it holds")
    parser.switch("-C", dest="paths_only", help="print only the paths")
    parser.switch("-t", dest="by_time", help="newest first")
    parser.switch("-S", dest="by_size", help="largest first")
    parser.switch("-r", dest="reverse", help="reverse the order")


@VERBS.verb("-ls", "list files", _ls_flags)
async def ls(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    operands, table = Operands(cluster.fs), _Listing(args)

    async def descend(folder: Item) -> None:
        entries = table.arrange(await operands.entries(folder))
        if not (args.recursive or args.paths_only or args.json) and entries:
            show(f"Found {len(entries)} items")
        if not args.recursive:
            table.add(entries)
            return
        for entry in entries:
            table.add([entry])
            if entry.status.is_dir:
                await descend(entry)

    for item in await operands.find(args.paths or ["."]):
        if item.status.is_dir and not args.folders_as_files:
            await descend(item)
        else:
            table.add(table.arrange([item]))
    if args.json:
        show_json(table.statuses)
    return operands.exit_code


def _du_flags(parser: Parser) -> None:
    _sizes_flags(parser)
    parser.switch("-s", dest="summary", help="one line for each PATH")


@VERBS.verb("-du", "show sizes, without and with replicas", _du_flags)
async def du(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    operands = Operands(cluster.fs)
    items = await operands.find(args.paths or ["."])
    if not args.summary:
        items = [entry for item in items for entry in await operands.entries(item)]

    async def measure(item: Item) -> tuple[Item, aioyarnmr.ContentSummary] | None:
        with operands.carrying_on():
            return item, await cluster.fs.content_summary(item.status.path)
        return None

    measured = list(filter(None, await map_bounded(measure, items)))
    rows = [
        (_size(totals.length, args.human), _size(totals.space_consumed, args.human), item.shown)
        for item, totals in measured
    ]
    first, second = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    answer(
        args.json,
        [{"path": item.status.path, **plain(totals)} for item, totals in measured],
        (f"{size:{first}}  {space:{second}}  {path}" for size, space, path in rows),
    )
    return operands.exit_code


def _test_flags(parser: Parser) -> None:
    parser.add("path", metavar="PATH")
    for flag, (about, _) in _TESTS.items():
        parser.repeated(flag, dest="tests", action="append_const", const=flag, help=f"it {about}")


@VERBS.verb("-test", "exit with 0 if a path is as asked, else with 1", _test_flags)
async def test(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    if len(args.tests) != 1:
        raise aioyarnmr.ConfigurationError(f"-test takes exactly one of {', '.join(_TESTS)}.")
    matches = await cluster.fs.glob(args.path)
    holds = bool(matches) and all(map(_TESTS[args.tests[0]][1], matches))
    answer(args.json, holds, [])
    return 0 if holds else 1


def _paths_flags(parser: Parser) -> None:
    parser.add("paths", nargs="+", metavar="PATH")


@VERBS.verb("-cat", "print files", _paths_flags)
async def cat(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    return await _print(cluster, args, lambda size: (0, size))


@VERBS.verb("-head", "print the first kilobyte of a file", _paths_flags)
async def head(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    return await _print(cluster, args, lambda size: (0, KILOBYTE))


@VERBS.verb("-tail", "print the last kilobyte of a file", _paths_flags)
async def tail(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    return await _print(cluster, args, lambda size: (max(size - KILOBYTE, 0), KILOBYTE))


def _copy_flags(parser: Parser) -> None:
    parser.add("paths", nargs="+", metavar="PATH", help="the sources, then the target")
    parser.switch("-f", dest="overwrite", help="replace what exists")


@VERBS.verb("-copyFromLocal", "the same as -put", _copy_flags)
@VERBS.verb("-put", "upload files and folders; `-` is stdin", _copy_flags)
async def put(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    sources, target = _sources_and_target(args.paths)
    if sources == ["-"]:
        if sys.stdin is None:
            raise aioyarnmr.ConfigurationError(
                "`-` stands for stdin, which is closed.", "Pipe something to it."
            )
        await cluster.fs.write_bytes(target, _stdin(), overwrite=args.overwrite)
        return 0
    async with aioyarnmr.Cluster.local() as here:
        sources = [await here.fs.resolve(source) for source in sources]
    targets = await destinations(cluster.fs, sources, target)
    return await _copy(cluster.fs.upload, sources, targets, Operands(cluster.fs), args.overwrite)


@VERBS.verb("-copyToLocal", "the same as -get", _copy_flags)
@VERBS.verb("-get", "download files and folders", _copy_flags)
async def get(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    patterns, target = _sources_and_target(args.paths)
    operands = Operands(cluster.fs)
    sources = [item.status.path for item in await operands.find(patterns)]
    async with aioyarnmr.Cluster.local() as here:
        targets = await destinations(here.fs, sources, target)
    return await _copy(cluster.fs.download, sources, targets, operands, args.overwrite)


def _getmerge_flags(parser: Parser) -> None:
    _paths_flags(parser)
    parser.add("target", metavar="LOCAL_FILE", help="it is replaced if it exists")
    parser.switch("-nl", dest="newline", help="add a newline after each file")
    parser.switch("-skip-empty-file", help="but not after an empty one")


@VERBS.verb("-getmerge", "join a folder's files into a local one", _getmerge_flags)
async def getmerge(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    operands = Operands(cluster.fs)
    found = [
        each for item in await operands.find(args.paths) for each in await operands.entries(item)
    ]
    if operands.exit_code:  # a merge with a part missing would pass for the whole
        return operands.exit_code
    files = [item.status for item in found if not item.status.is_dir]
    total = sum(file.length for file in files)

    async def merged() -> AsyncGenerator[bytes, None]:
        done = 0
        for file in files:
            async with cluster.fs.open(file.path) as reader:
                async for chunk in reader:
                    yield chunk
                    done += len(chunk)
                    if progress:
                        progress(done, total)
            if args.newline and (file.length or not args.skip_empty_file):
                yield b"\n"

    with progress_bar(args.target) as progress:
        async with aclosing(merged()) as chunks:
            await write_local(args.target, chunks)
    return 0


def _mkdir_flags(parser: Parser) -> None:
    _paths_flags(parser)
    parser.switch("-p", dest="parents", help="make parents, and accept a folder that exists")


@VERBS.verb("-mkdir", "make folders", _mkdir_flags)
async def mkdir(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    fs, operands = cluster.fs, Operands(cluster.fs)
    for path in args.paths:
        with operands.carrying_on():
            if not args.parents:
                if await fs.exists(path):
                    raise aioyarnmr.PathExistsError(
                        f"{path} already exists. With -p, a folder may."
                    )
                if not await fs.exists(parent := posixpath.dirname(await fs.resolve(path))):
                    raise aioyarnmr.PathNotFoundError(
                        f"{parent} does not exist.", "Add -p to make it too."
                    )
            await fs.mkdir(path)
    return operands.exit_code


@VERBS.verb("-touchz", "make empty files", _paths_flags)
async def touchz(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    fs, operands = cluster.fs, Operands(cluster.fs)
    for path in args.paths:
        with operands.carrying_on():
            old = await fs.stat(path) if await fs.exists(path) else None
            if old and (old.length or old.is_dir):
                raise aioyarnmr.PathExistsError(f"{path} exists, and is not an empty file.")
            await fs.write_bytes(path, b"", overwrite=bool(old))
    return operands.exit_code


def _move_flags(parser: Parser) -> None:
    _paths_flags(parser)
    parser.add("target", metavar="TARGET")


@VERBS.verb("-mv", "move or rename", _move_flags)
async def mv(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    fs, operands = cluster.fs, Operands(cluster.fs)
    sources = [item.status.path for item in await operands.find(args.paths)]
    for source, target in zip(sources, await destinations(fs, sources, args.target), strict=True):
        with operands.carrying_on():
            await fs.rename(source, target)
    return operands.exit_code


def _rm_flags(parser: Parser) -> None:
    _paths_flags(parser)
    parser.switch("-r", "-R", dest="recursive", help="remove folders and all that they hold")
    parser.switch("-f", dest="missing_ok", help="accept a path that does not exist")
    parser.switch("-skipTrash", dest="skip_trash", help="delete for good")


@VERBS.verb("-rm", "remove, to the trash if the cluster has one", _rm_flags)
async def rm(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    fs, operands = cluster.fs, Operands(cluster.fs)
    items = await operands.find(args.paths, missing_ok=args.missing_ok)
    uses_trash = items and not args.skip_trash and await fs.has_trash()
    for shown, status in items:
        with operands.carrying_on():
            if status.is_dir and not (args.recursive or status.is_link):
                raise aioyarnmr.PathIsDirectoryError(
                    f"{shown} is a folder.", "Add -r to remove all it holds."
                )
            kept_at = await _trash(fs, status.path) if uses_trash else None
            if not kept_at:
                await fs.delete(status.path, recursive=args.recursive)
            line = f"Moved {shown} to the trash, at {kept_at}" if kept_at else f"Deleted {shown}"
            answer(args.json, {"path": status.path, "trash": kept_at}, [line])
    return operands.exit_code


@VERBS.verb("-rmdir", "remove empty folders", _paths_flags)
async def rmdir(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    operands = Operands(cluster.fs)
    for shown, status in await operands.find(args.paths):
        with operands.carrying_on():
            if not status.is_dir:
                raise aioyarnmr.PathNotDirectoryError(f"{shown} is a file.", "Use -rm.")
            await cluster.fs.delete(status.path)
    return operands.exit_code


class _Listing:
    """Prints as it goes, so its columns only ever widen."""

    def __init__(self, args: Namespace) -> None:
        self.statuses: list[aioyarnmr.FileStatus] = []
        self._args = args
        self._owner = self._group = 1
        self._size = 10

    def arrange(self, items: list[Item]) -> list[Item]:
        """Put one folder's entries in order, and make room for them."""
        for _, status in items:
            self._owner = max(self._owner, len(status.owner))
            self._group = max(self._group, len(status.group))
            self._size = max(self._size, len(str(status.length)))
        if self._args.by_time:
            items.sort(key=lambda item: item.status.modification_time, reverse=True)
        elif self._args.by_size:
            items.sort(key=lambda item: item.status.length, reverse=True)
        return items[::-1] if self._args.reverse else items

    def add(self, items: list[Item]) -> None:
        if self._args.json:
            self.statuses += [item.status for item in items]
        else:
            show(*(item.shown if self._args.paths_only else self._line(*item) for item in items))

    def _line(self, shown: str, status: aioyarnmr.FileStatus) -> str:
        mode = stat.filemode(status.permission | (stat.S_IFDIR if status.is_dir else stat.S_IFREG))
        copies = "-" if status.is_dir else status.replication
        size = _size(status.length, self._args.human)
        changed = datetime.fromtimestamp(status.modification_time // 1000)
        return (
            f"{mode} {copies:>3} {status.owner:{self._owner}} {status.group:{self._group}} "
            f"{size:>{self._size}} {changed:%Y-%m-%d %H:%M} {shown}"
        )


def _size(length: int, human: bool) -> str:
    if not human or length < 1024:
        return str(length)
    power = (length.bit_length() - 1) // 10
    whole, rest = divmod(length, 1024**power)
    return f"{f'{length / 1024**power:.1f}' if rest else whole} {'KMGTPE'[power - 1]}"


async def _print(
    cluster: aioyarnmr.Cluster, args: Namespace, part_of: Callable[[int], tuple[int, int]]
) -> int:
    if args.json:
        raise aioyarnmr.ConfigurationError(
            "A file's bytes are printed as they are.", "Leave out --json."
        )
    operands = Operands(cluster.fs)
    for _, file in await operands.find(args.paths):
        with operands.carrying_on():
            async with cluster.fs.open(file.path, *part_of(file.length)) as reader:
                async for chunk in reader:
                    pass_on(chunk)
    return operands.exit_code


async def _copy(
    copy: Callable[..., Awaitable[None]],
    sources: list[str],
    targets: list[str],
    operands: Operands,
    overwrite: bool,
) -> int:
    for source, target in zip(sources, targets, strict=True):
        with operands.carrying_on(), progress_bar(source.rpartition("/")[2]) as progress:
            await copy(source, target, overwrite=overwrite, progress=progress)
    return operands.exit_code


def _sources_and_target(paths: list[str]) -> tuple[list[str], str]:
    return (paths[:-1], paths[-1]) if len(paths) > 1 else (paths, ".")


async def _stdin() -> AsyncIterator[bytes]:
    while True:
        # A thread that waited for input could not be interrupted.
        with suppress(PermissionError):  # epoll refuses a file, which is always ready
            await anyio.wait_readable(sys.stdin.fileno())
        if not (chunk := await anyio.to_thread.run_sync(os.read, sys.stdin.fileno(), CHUNK)):
            return
        yield chunk


async def _trash(fs: aioyarnmr.FileSystem, path: str) -> str | None:
    """Where `path` went, or `None` if it is in the trash already."""
    try:
        return await fs.move_to_trash(path)
    except aioyarnmr.InvalidPathError as error:
        if ".Trash" in path.split("/"):
            return None
        raise aioyarnmr.InvalidPathError(error.problem, "Delete it, with -skipTrash.") from error

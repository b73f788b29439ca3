"""The verbs of `fs` that move bytes to and from this machine."""

import os
import sys
from argparse import Namespace
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress

import anyio

from aioyarnmr.cli.commands.local_file import write_local
from aioyarnmr.cli.commands.operands import Operands, destinations
from aioyarnmr.cli.output import pass_on, progress_bar
from aioyarnmr.client.cluster import Cluster
from aioyarnmr.errors import ConfigurationError
from aioyarnmr.hdfs.storage import CHUNK, Chunks

KILOBYTE = 1024


async def cat(cluster: Cluster, args: Namespace) -> int:
    return await _print(cluster, args, lambda size: (0, size))


async def head(cluster: Cluster, args: Namespace) -> int:
    return await _print(cluster, args, lambda size: (0, KILOBYTE))


async def tail(cluster: Cluster, args: Namespace) -> int:
    return await _print(cluster, args, lambda size: (max(size - KILOBYTE, 0), KILOBYTE))


async def put(cluster: Cluster, args: Namespace) -> int:
    sources, target = _sources_and_target(args.paths)
    if sources == ["-"]:
        if sys.stdin is None:
            raise ConfigurationError("`-` stands for stdin, which is closed. Pipe something to it.")
        await cluster.fs.write_bytes(target, _stdin(), overwrite=args.overwrite)
        return 0
    async with Cluster.local() as here:
        sources = [await here.fs.resolve(source) for source in sources]
    targets = await destinations(cluster.fs, sources, target)
    return await _copy(cluster.fs.upload, sources, targets, Operands(cluster.fs), args.overwrite)


async def get(cluster: Cluster, args: Namespace) -> int:
    patterns, target = _sources_and_target(args.paths)
    operands = Operands(cluster.fs)
    sources = [item.status.path for item in await operands.find(patterns)]
    async with Cluster.local() as here:
        targets = await destinations(here.fs, sources, target)
    return await _copy(cluster.fs.download, sources, targets, operands, args.overwrite)


async def getmerge(cluster: Cluster, args: Namespace) -> int:
    operands = Operands(cluster.fs)
    found = [
        each for item in await operands.find(args.paths) for each in await operands.entries(item)
    ]
    if operands.exit_code:  # a merge with a part missing would pass for the whole
        return operands.exit_code
    files = [item.status for item in found if not item.status.is_dir]
    total = sum(file.length for file in files)

    async def merged() -> Chunks:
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


async def _print(
    cluster: Cluster, args: Namespace, part_of: Callable[[int], tuple[int, int]]
) -> int:
    if args.json:
        raise ConfigurationError("A file's bytes are printed as they are. Leave out --json.")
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

"""The verbs of `fs` that make, move and remove."""

import posixpath
from argparse import Namespace

from aioyarnmr.cli.commands.operands import Operands, destinations
from aioyarnmr.cli.output import answer
from aioyarnmr.client.cluster import Cluster
from aioyarnmr.errors import (
    InvalidPathError,
    PathExistsError,
    PathIsDirectoryError,
    PathNotDirectoryError,
    PathNotFoundError,
)
from aioyarnmr.hdfs import FileSystem


async def mkdir(cluster: Cluster, args: Namespace) -> int:
    fs, operands = cluster.fs, Operands(cluster.fs)
    for path in args.paths:
        with operands.carrying_on():
            if not args.parents:
                if await fs.exists(path):
                    raise PathExistsError(f"{path} already exists. With -p, a folder may.")
                if not await fs.exists(parent := posixpath.dirname(await fs.resolve(path))):
                    raise PathNotFoundError(f"{parent} does not exist. Add -p to make it too.")
            await fs.mkdir(path)
    return operands.exit_code


async def touchz(cluster: Cluster, args: Namespace) -> int:
    fs, operands = cluster.fs, Operands(cluster.fs)
    for path in args.paths:
        with operands.carrying_on():
            old = await fs.stat(path) if await fs.exists(path) else None
            if old and (old.length or old.is_dir):
                raise PathExistsError(f"{path} exists, and is not an empty file.")
            await fs.write_bytes(path, b"", overwrite=bool(old))
    return operands.exit_code


async def mv(cluster: Cluster, args: Namespace) -> int:
    fs, operands = cluster.fs, Operands(cluster.fs)
    sources = [item.status.path for item in await operands.find(args.paths)]
    for source, target in zip(sources, await destinations(fs, sources, args.target), strict=True):
        with operands.carrying_on():
            await fs.rename(source, target)
    return operands.exit_code


async def rm(cluster: Cluster, args: Namespace) -> int:
    fs, operands = cluster.fs, Operands(cluster.fs)
    items = await operands.find(args.paths, missing_ok=args.missing_ok)
    uses_trash = items and not args.skip_trash and await fs.has_trash()
    for shown, status in items:
        with operands.carrying_on():
            if status.is_dir and not (args.recursive or status.is_link):
                raise PathIsDirectoryError(f"{shown} is a folder. Add -r to remove all it holds.")
            kept_at = await _trash(fs, status.path) if uses_trash else None
            if not kept_at:
                await fs.delete(status.path, recursive=args.recursive)
            line = f"Moved {shown} to the trash, at {kept_at}" if kept_at else f"Deleted {shown}"
            answer(args.json, {"path": status.path, "trash": kept_at}, [line])
    return operands.exit_code


async def rmdir(cluster: Cluster, args: Namespace) -> int:
    operands = Operands(cluster.fs)
    for shown, status in await operands.find(args.paths):
        with operands.carrying_on():
            if not status.is_dir:
                raise PathNotDirectoryError(f"{shown} is a file. Use -rm.")
            await cluster.fs.delete(status.path)
    return operands.exit_code


async def _trash(fs: FileSystem, path: str) -> str | None:
    """Where `path` went, or `None` if it is in the trash already."""
    try:
        return await fs.move_to_trash(path)
    except InvalidPathError as error:
        if ".Trash" in path.split("/"):
            return None
        raise InvalidPathError(f"{error} That takes -skipTrash.") from error

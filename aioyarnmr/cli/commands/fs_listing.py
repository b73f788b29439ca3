"""`fs -ls`, `-du` and `-test`, in the columns that Hadoop prints."""

import stat
from argparse import Namespace
from collections.abc import Callable
from datetime import datetime

from aioyarnmr.cli.commands.operands import Item, Operands
from aioyarnmr.cli.output import answer, plain, show, show_json
from aioyarnmr.client.cluster import Cluster
from aioyarnmr.concurrency import map_bounded
from aioyarnmr.errors import ConfigurationError
from aioyarnmr.models.files import ContentSummary, FileStatus

_TESTS: dict[str, Callable[[FileStatus], bool]] = {
    "-e": lambda status: True,
    "-d": lambda status: status.is_dir,
    "-f": lambda status: not status.is_dir,
    "-s": lambda status: status.length > 0,
    "-z": lambda status: status.length == 0,
}


async def ls(cluster: Cluster, args: Namespace) -> int:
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


async def du(cluster: Cluster, args: Namespace) -> int:
    operands = Operands(cluster.fs)
    items = await operands.find(args.paths or ["."])
    if not args.summary:
        items = [entry for item in items for entry in await operands.entries(item)]

    async def measure(item: Item) -> tuple[Item, ContentSummary] | None:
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


async def test(cluster: Cluster, args: Namespace) -> int:
    if len(args.tests) != 1:
        raise ConfigurationError(f"-test takes exactly one of {', '.join(_TESTS)}.")
    matches = await cluster.fs.glob(args.path)
    holds = bool(matches) and all(map(_TESTS[args.tests[0]], matches))
    answer(args.json, holds, [])
    return 0 if holds else 1


class _Listing:
    """Prints as it goes, so its columns only ever widen."""

    def __init__(self, args: Namespace) -> None:
        self.statuses: list[FileStatus] = []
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

    def _line(self, shown: str, status: FileStatus) -> str:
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

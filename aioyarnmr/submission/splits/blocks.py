"""Where the blocks of input files are, and which hosts suit a range of bytes."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from aioyarnmr.models.files import BlockLocation, FileStatus

DEFAULT_RACK = "/default-rack"


class LocatedFile(NamedTuple):
    """A file's URI and length, with blocks that cover exactly that length."""

    path: str
    length: int
    blocks: list[BlockLocation]


def locate(path: str, file: FileStatus, reported: Sequence[BlockLocation]) -> LocatedFile:
    """Fits the blocks to the listed length, since a file may change between the two requests."""
    blocks = [block for block in reported if block.length and block.offset < file.length]
    end = blocks[-1].offset + blocks[-1].length if blocks else 0
    if end > file.length:
        blocks[-1] = replace(blocks[-1], length=file.length - blocks[-1].offset)
    elif end < file.length or not blocks:
        blocks.append(BlockLocation(end, file.length - end, ()))
    return LocatedFile(path, file.length, blocks)


def placements(block: BlockLocation) -> list[tuple[str, str]]:
    """The rack and the `host:port` of each copy."""
    if not block.topology_paths:
        return [(DEFAULT_RACK, host) for host in block.hosts]
    return [path.rpartition("/")[::2] for path in block.topology_paths]


def hosts_at_start(blocks: list[BlockLocation], start: int, length: int) -> tuple[str, ...]:
    """The new API's choice."""
    return blocks[_index(blocks, start)].hosts


def hosts_with_most_bytes(blocks: list[BlockLocation], start: int, length: int) -> tuple[str, ...]:
    """The old API's choice: racks by their share of the range, and within each its hosts."""
    end = start + length
    spanned = blocks[_index(blocks, start) : _index(blocks, max(start, end - 1)) + 1]
    if len(spanned) == 1:
        return spanned[0].hosts
    rack_bytes = Counter[str]()
    node_bytes = Counter[tuple[str, str]]()
    for block in spanned:
        share = min(end, block.offset + block.length) - max(start, block.offset)
        copies = placements(block)
        rack_bytes.update({rack: share for rack, _ in copies})
        node_bytes.update(dict.fromkeys(copies, share))
    ranked = sorted(node_bytes, key=lambda one: (-rack_bytes[one[0]], one[0], -node_bytes[one]))
    return tuple(node.rsplit(":", 1)[0] for _, node in ranked[: len(spanned[-1].hosts)])


def _index(blocks: list[BlockLocation], offset: int) -> int:
    return bisect_right(blocks, offset, key=lambda block: block.offset) - 1

"""Where the blocks of input files are, and packing them into splits by node and by rack."""

from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from aioyarnmr.conf import Configuration
from aioyarnmr.models.files import BlockLocation, FileRange, FileStatus, Split
from aioyarnmr.submission.splits.formats import InputFormat

DEFAULT_RACK = "/default-rack"
_SPLIT = "mapreduce.input.fileinputformat.split"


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


@dataclass(slots=True)
class _Piece:
    part: FileRange
    racks: list[str]
    taken: bool = False


class Packer:
    """Fills splits from one node each, then from one rack each, then from what is left."""

    def __init__(self, conf: Configuration, input_format: InputFormat) -> None:
        self._format = input_format
        self._max_size = max(conf.get_int(f"{_SPLIT}.maxsize", 0), 0)
        self._min_per_node = conf.get_int(f"{_SPLIT}.minsize.per.node", 0)
        self._min_per_rack = conf.get_int(f"{_SPLIT}.minsize.per.rack", 0)
        self._by_node = defaultdict[str, deque[_Piece]](deque)
        self._by_rack = defaultdict[str, deque[_Piece]](deque)
        self._rack_hosts = defaultdict[str, set[str]](set)

    def fewest_splits(self, files: Iterable[FileStatus]) -> int:
        """A lower bound: a split holds under twice the maximum of bytes that can be cut."""
        size = sum(file.length for file in files if self._format.can_split(file.path))
        return size // (2 * self._max_size) if self._max_size else 0

    def pack(self, files: Iterable[LocatedFile]) -> Iterator[Split]:
        for file in files:
            self._add(file)

        has_split: set[str] = set()
        for node, group, full in self._take_turns(self._by_node):
            if full or (node not in has_split and 0 < self._min_per_node <= _size(group)):
                has_split.add(node)
                yield _take(group, (node,))

        overflow: deque[_Piece] = deque()
        for rack, group, full in self._take_turns(self._by_rack):
            split = _take(group, self._hosts([rack]))
            if full or 0 < self._min_per_rack <= split.length:
                yield split
            else:
                overflow.extend(_Piece(piece.part, piece.racks) for piece in group)

        for _, group, _ in self._take_turns({"": overflow}):
            yield _take(group, self._hosts({rack for piece in group for rack in piece.racks}))

    def _add(self, file: LocatedFile) -> None:
        if not self._format.can_split(file.path):
            self._place(FileRange(file.path, 0, file.length), file.blocks[0])
            return
        for block in file.blocks:
            start = block.offset
            for length in self._piece_lengths(block.length):
                self._place(FileRange(file.path, start, length), block)
                start += length

    def _piece_lengths(self, left: int) -> Iterator[int]:
        while 0 < self._max_size < left:
            # Two halves, in place of a full piece and a sliver.
            length = min(self._max_size, left // 2)
            yield length
            left -= length
        yield left

    def _place(self, part: FileRange, block: BlockLocation) -> None:
        piece = _Piece(part, [rack for rack, _ in placements(block)])
        for host, rack in zip(block.hosts, piece.racks, strict=False):
            if rack != DEFAULT_RACK:
                self._rack_hosts[rack].add(host)
        for host in dict.fromkeys(block.hosts):
            self._by_node[host].append(piece)
        for rack in dict.fromkeys(piece.racks or [DEFAULT_RACK]):
            self._by_rack[rack].append(piece)

    def _take_turns(
        self, queues: dict[str, deque[_Piece]]
    ) -> Iterator[tuple[str, list[_Piece], bool]]:
        """Each place offers one group in turn, and whether it is full, until it runs out."""
        turns = deque(queues.items())
        while turns:
            place, queue = turns.popleft()
            group, size, full = [], 0, False
            while queue and not full:
                if not (piece := queue.popleft()).taken:
                    group.append(piece)
                    size += piece.part.length
                    full = 0 < self._max_size <= size
            if group:
                yield place, group, full
            if full:
                turns.append((place, queue))

    def _hosts(self, racks: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({host for rack in racks for host in self._rack_hosts[rack]}))


def _size(group: list[_Piece]) -> int:
    return sum(piece.part.length for piece in group)


def _take(group: list[_Piece], hosts: tuple[str, ...]) -> Split:
    for piece in group:
        piece.taken = True
    return Split(tuple(piece.part for piece in group), hosts)

"""Puts small splits together, since each task costs a JVM."""

from collections.abc import Iterable, Iterator
from itertools import chain

from aioyarnmr.compression import ALL_SUFFIXES
from aioyarnmr.models.files import Split

# Opening a file takes about as long as mapping so many bytes.
_COST_OF_A_FILE = 64 * 1024
_COMPRESSION_RATIO = 4
_SLOP = 1.1


def work_in(split: Split) -> int:
    """How much a task has to do for the split, in bytes of plain text."""
    return sum(
        _COST_OF_A_FILE
        + part.length * (_COMPRESSION_RATIO if part.path.lower().endswith(ALL_SUFFIXES) else 1)
        for part in split.ranges
    )


def combine(splits: Iterable[Split], target: float) -> Iterator[Split]:
    """Splits with about `target` work each. Files stay in order, unless they lie on other hosts."""
    group: list[Split] = []
    size = 0
    for split in sorted(splits, key=lambda split: sorted(split.hosts)[:1]):
        work = work_in(split)
        if size + work > target * _SLOP:
            if work > target / 2:
                yield split
                continue
            yield _joined(group)
            group, size = [], 0
        group.append(split)
        size += work
    if group:
        yield _joined(group)


def _joined(group: list[Split]) -> Split:
    ranges = chain.from_iterable(split.ranges for split in group)
    return Split(tuple(ranges), max(group, key=lambda split: split.length).hosts)

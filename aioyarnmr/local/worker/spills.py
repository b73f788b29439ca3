"""Sorted runs on disk, and merging any number of them in bounded memory.

A spill holds one run for each reduce, and ends with the runs' offsets. A run is a series of
marshalled batches of groups, each behind its length.
"""

import heapq
import marshal
import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count
from struct import Struct

from .ordering import Order
from .spec import Group

Run = Iterator[list[Group]]
Merge = Callable[[list[Run], Order], Run]

_BATCH_GROUPS = 1024
_BATCH_BYTES = 1 << 17
_RUNS_AT_ONCE = 48
_MARSHAL_VERSION = 2  # the quickest: it looks for no shared objects
_NUMBER = Struct("Q")


def write_spill(path: str, runs: Iterable[Iterable[list[Group]]]) -> None:
    with open(path, "wb") as file:
        offsets = [0]
        for run in runs:
            for groups in run:
                for data in _marshalled(groups, _BATCH_GROUPS):
                    file.writelines((_NUMBER.pack(len(data)), data))
            offsets.append(file.tell())
        file.writelines(map(_NUMBER.pack, offsets))


def read_run(path: str, index: int, runs: int, on_read: Callable[[float], object]) -> Run:
    """One of a spill's runs. `on_read` is told the share of it that each batch is."""
    with open(path, "rb") as file:
        file.seek((index - runs - 1) * _NUMBER.size, os.SEEK_END)
        (start,), (end,) = _NUMBER.iter_unpack(file.read(2 * _NUMBER.size))
        file.seek(start)
        while file.tell() < end:
            (size,) = _NUMBER.unpack(file.read(_NUMBER.size))
            on_read((size + _NUMBER.size) / (end - start))
            yield marshal.loads(file.read(size))


def merge_in_passes(
    runs: list[Run], order: Order, merge: Merge, folder: str, touch: Callable[[], None]
) -> Run:
    """Merge through files in `folder` until few enough runs are left to hold open."""
    names = (f"{folder}/merge{number}" for number in count())

    def read_once(path: str) -> Run:
        yield from read_run(path, 0, 1, lambda _: touch())
        os.remove(path)

    while len(runs) > _RUNS_AT_ONCE:
        taken, path = min(_RUNS_AT_ONCE, len(runs) - _RUNS_AT_ONCE + 1), next(names)
        write_spill(path, [merge(runs[:taken], order)])
        runs = [*runs[taken:], read_once(path)]
    return runs[0] if len(runs) == 1 else merge(runs, order)


def merge_batches(runs: list[Run], order: Order) -> Run:
    """Takes all that is safe from every run at once, and leaves the merging to `list.sort`."""
    heads = {run: batch for run in runs if (batch := next(run, []))}
    while heads:
        limit = min(order(batch[-1]) for batch in heads.values())
        merged: list[Group] = []
        for run, batch in list(heads.items()):
            end = bisect_right(batch, limit, key=order)
            merged += batch[:end]
            if rest := batch[end:] or next(run, []):
                heads[run] = rest
            else:
                del heads[run]
        merged.sort(key=order)
        yield merged


def merge_groups(runs: list[Run], order: Order) -> Run:
    """Slower, but like Hadoop's merge it does not repair a run that a combiner left unsorted."""
    batch, size = [], 0
    for group in heapq.merge(*map(chain.from_iterable, runs), key=order):
        batch.append(group)
        size += len(group[0]) + len(group[1]) + sum(map(len, group[1]))
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _marshalled(groups: list[Group], step: int) -> Iterator[bytes]:
    """Batches of at most `step` groups, cut further until they are small or hold one value."""
    for start in range(0, len(groups), step):
        batch = groups[start : start + step]
        # A reducer is given the key again with each value.
        size = sum([(len(key) + 1) * len(values) for key, values in batch])
        key, values = batch[0]
        is_one_value = len(batch) == len(values) == 1
        if size <= _BATCH_BYTES or is_one_value:
            data = marshal.dumps(batch, _MARSHAL_VERSION)
            size += len(data)
            if size <= _BATCH_BYTES or is_one_value:
                yield data
                continue
            del data
        pieces = max(2 * size // _BATCH_BYTES, 4)
        if len(batch) > 1:
            yield from _marshalled(batch, -(-len(batch) // pieces))
        else:
            share = -(-len(values) // pieces)
            parts = [(key, values[at : at + share]) for at in range(0, len(values), share)]
            yield from _marshalled(parts, 1)

"""`total_order`: sampling a mapper's keys, and sending each to the reduce that has its range."""

from __future__ import annotations

import marshal
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Callable
from zlib import crc32

from .calls import as_pair
from .keys import encode_key, encode_with_order, plain_key
from .records import write_record
from .spec import configured

RANGES_LINK = "aioyarnmr-ranges"
RANGES = "aioyarnmr.ranges"
SAMPLING = "aioyarnmr.ranges.sampling"
_SAMPLE_SIZE = 2000
_LONGEST_BOUND = 1024  # the start of a key divides keys as well as a whole one does


def write_sample(pairs: Iterator[Any], stream: BinaryIO, *, secondary_sort: bool) -> None:
    """Writes keys from all over `pairs`, each with the number of pairs that it stands for."""
    from random import Random  # every task imports this module, and few need that one

    random, step = Random(0), 1
    keys: list[bytes] = []
    while True:
        # A random one of each stretch, since input may repeat itself at any fixed step.
        before = random.randrange(step)
        picked = list(islice(pairs, before, before + 1))
        if not picked:
            break
        deque(islice(pairs, step - before - 1), maxlen=0)
        key = plain_key(as_pair(picked[0])[0])
        if secondary_sort:
            encode_with_order(key)  # refuses a key that has no order
            key = key[0]
        keys.append(encode_key(key)[:_LONGEST_BOUND])
        if len(keys) == _SAMPLE_SIZE:
            keys = [keys[at + random.randrange(2)] for at in range(0, _SAMPLE_SIZE, 2)]
            step *= 2
    for encoded in keys:
        write_record(stream, encoded, step.to_bytes(8, "big"))


def choose_ranges(sample: Iterable[tuple[bytes, int]], reduces: int) -> bytes:
    """The content of `RANGES_LINK`: the first key of each reduce but the first."""
    weighted = sorted(sample)
    total, seen = sum(weight for _, weight in weighted), 0
    bounds: list[bytes] = []
    for key, weight in weighted:
        if seen * reduces >= total * (len(bounds) + 1):
            bounds.append(key)
        seen += weight
    return marshal.dumps(bounds, 2)


def partitioner() -> Callable[[bytes], int]:
    """From a key's bytes to the last four bytes of its record's key, which Hadoop hashes."""
    if not configured(RANGES):
        return crc32
    bounds = marshal.loads(Path(RANGES_LINK).read_bytes())
    reduces = int(configured("mapreduce.job.reduces") or 1)
    endings = [_hashing_to(number, reduces) for number in range(len(bounds) + 1)]
    return lambda key: endings[bisect_right(bounds, key)]


def _hashing_to(number: int, reduces: int) -> int:
    """Java's hash of four bytes is 31 ** 4, plus the bytes read as digits of base 31."""
    rest = (number - 31**4) % reduces
    return int.from_bytes(bytes(rest // 31**place % 31 for place in (3, 2, 1, 0)), "big")

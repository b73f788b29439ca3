"""The records between map and reduce. Each holds many values of one key, so Hadoop sorts few.

A record's key is the canonical bytes and a checksum to partition by. Its value is a marshalled
`(key, values, has_pickles)`, with the key as it was yielded, so that 2.0 does not become 2.
Numbers and strings are among the values as they are; each `bytes` is a pickle of anything else.
"""

from __future__ import annotations

import marshal
import pickle
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from struct import Struct
from typing import Any, BinaryIO
from zlib import crc32

from .failures import BadPairError, type_name
from .keys import encode_key

_RECORD_VALUES = 8192
_RECORD_BYTES = 1 << 18  # a reducer's JVM holds one record of every segment that it merges
_MARSHAL_VERSION = 2  # the quickest, and every Python reads it
_I32 = Struct(">I")
_TWO_I32 = Struct(">II")


def freeze(value: object) -> bytes:
    """A pickle of the value as it is now."""
    try:
        return pickle.dumps(value, 5)
    except Exception:
        import cloudpickle  # slower, but it takes lambdas, and classes made during the task

    try:
        pickled: bytes = cloudpickle.dumps(value, 5)
    except Exception as error:
        problem = f"a value of type {type_name(value)}, which cannot be pickled: {error}"
        raise BadPairError(problem) from None
    return pickled


def thaw(values: list[Any]) -> Iterator[Any]:
    loads = pickle.loads
    return (loads(value) if type(value) is bytes else value for value in values)


def write_records(
    stream: BinaryIO,
    groups: Iterable[tuple[bytes, Any, list[Any]]],
    *,
    has_pickles: bool,
    secondary_sort: bool,
) -> None:
    """Writes each encoded key, key and values, in as many records as they need."""
    write, join, dumps = stream.write, b"".join, marshal.dumps
    pack_one, pack_two = _I32.pack, _TWO_I32.pack
    for encoded, key, values in groups:
        count = len(values)
        if 0 < count <= _RECORD_VALUES:
            try:
                payload = dumps((key, values, has_pickles), _MARSHAL_VERSION)
            except ValueError:  # the key is a named tuple
                payload = dumps(freeze((key, values, has_pickles)), _MARSHAL_VERSION)
            if count == 1 or len(payload) <= _RECORD_BYTES:
                checksum = crc32(encode_key(key[0]) if secondary_sort else encoded)
                tail = pack_two(checksum, len(payload))
                write(join((pack_one(len(encoded) + 4), encoded, tail, payload)))
                continue
        step = min(_RECORD_VALUES, count // 8 + 1)
        for start in range(0, count, step):
            part = encoded, key, values[start : start + step]
            write_records(stream, [part], has_pickles=has_pickles, secondary_sort=secondary_sort)


def read_groups(stream: BinaryIO, *, secondary_sort: bool) -> Iterator[tuple[Any, Iterator[Any]]]:
    """Each key of a reducer's input, with an iterator that reads its values as they are used."""
    key_of = (lambda record: record[0][0]) if secondary_sort else itemgetter(0)
    values_of, flatten = itemgetter(1), chain.from_iterable
    for key, records in groupby(_read_records(stream), key_of):
        yield key, flatten(map(values_of, records))


def _read_records(stream: BinaryIO) -> Iterator[tuple[Any, ...]]:
    read, number, loads = stream.read, _I32.unpack_from, marshal.loads
    while head := read(4):
        (key_size,) = number(head)
        record = loads(read(number(read(key_size + 4), key_size)[0]))
        if type(record) is bytes:
            record = pickle.loads(record)
        yield (record[0], thaw(record[1])) if record[2] else record

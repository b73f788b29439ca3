"""The records between map and reduce. Each holds many values of one key, so Hadoop sorts few.

A record's key is the canonical bytes and a checksum to partition by. Its value is a pickle of the
key as it was yielded (so 2.0 does not become 2) and of its values.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter
from struct import Struct
from typing import Any, BinaryIO, Callable
from zlib import crc32

from .calls import as_pair, blame
from .failures import UnfitError, excerpt, type_name
from .keys import encode_key

_BUFFER_BYTES = 48 << 20
_KEY_BYTES = 250  # a dict entry, a list, the key and its encoding
_OBJECT_BYTES = 50
_NUMBER_BYTES = 16
_PAIRS_BETWEEN_CHECKS = 512
_RECORD_VALUES = 8192
_RECORD_BYTES = 1 << 18  # a reducer's JVM holds one record of every segment that it merges
_PROTOCOL = 5

_FIXED = frozenset({int, float, bool, type(None)})
_END = object()
_I32 = Struct(">I")
_pack_two = Struct(">II").pack


class Shuffler:
    """Gathers a mapper's pairs by key, combines them and writes them, in bounded memory.

    Numbers and strings are held as they are. Any other value is pickled at once, since the mapper
    may go on to change it; so each `bytes` among the values is a pickle.
    """

    def __init__(
        self,
        stream: BinaryIO,
        *,
        combiner: Callable[..., Iterable[Any]] | None,
        combiner_label: str,
        secondary_sort: bool,
    ) -> None:
        self._write = stream.write
        self._combiner = combiner
        self._combiner_label = combiner_label
        self._secondary_sort = secondary_sort
        self._groups: dict[Any, list[Any]] = {}
        self._encoded_keys: list[bytes] = []  # in the order of _groups
        self._key_bytes = 0
        self._has_pickles = False

    def shuffle(self, pairs: Iterator[Any]) -> None:
        size = 0
        while self._gather(pairs, _BUFFER_BYTES - size):
            size = _BUFFER_BYTES
            if self._combiner and self._key_bytes < _BUFFER_BYTES * 0.75:
                size = self._key_bytes + self._combine(least=2)
            if size > _BUFFER_BYTES * 0.8:
                self._flush()
                size = 0
        self._flush()

    def _gather(self, pairs: Iterator[Any], room: int) -> bool:
        """Takes pairs until `room` bytes are used, and says whether there may be more."""
        groups, find, keep_encoded = self._groups, self._groups.get, self._encoded_keys.append
        encode = _encode_with_order if self._secondary_sort else encode_key
        key_bytes = 0
        while room > 0:
            pair: Any = _END
            for pair in islice(pairs, _PAIRS_BETWEEN_CHECKS):
                try:
                    key, value = pair if type(pair) is tuple else as_pair(pair)
                    values = find(key)
                except (ValueError, TypeError):
                    encode(as_pair(pair)[0])  # raises the better error
                    raise
                if values is None:
                    encoded = encode(key)
                    keep_encoded(encoded)
                    groups[key] = values = []
                    size = _KEY_BYTES + 2 * len(encoded)
                    key_bytes += size
                    room -= size
                    if room < 0:
                        values.append(self._hold(value))
                        break
                if type(value) in _FIXED:
                    values.append(value)
                else:
                    value = self._hold(value)
                    values.append(value)
                    room -= _OBJECT_BYTES + len(value)
                    if room < 0:
                        break
            if pair is _END:
                return False
            # Weighing every number would slow the loop, so the last one stands for all.
            digits = value.bit_length() // 8 if type(value) is int else 0
            room -= _PAIRS_BETWEEN_CHECKS * (_NUMBER_BYTES + digits)
        self._key_bytes += key_bytes
        return True

    def _hold(self, value: Any) -> Any:
        if type(value) is str or type(value) in _FIXED:
            return value
        self._has_pickles = True
        try:
            return pickle.dumps(value, _PROTOCOL)
        except Exception:
            return _cloudpickle(value)

    def _combine(self, least: int) -> int:
        """Combines each key that has at least so many values; returns the bytes of all values."""
        assert self._combiner
        size = 0
        for key, values in self._groups.items():
            if len(values) >= least:
                combined = []
                try:
                    for pair in self._combiner(key, _thaw(values, self._has_pickles)):
                        if type(pair) is not tuple or len(pair) != 2:
                            pair = as_pair(pair)
                        if pair[0] is not key and encode_key(pair[0]) != encode_key(key):
                            raise UnfitError(
                                f"the key {excerpt(pair[0])} when given {excerpt(key)}. "
                                "A combiner must keep its key"
                            )
                        combined.append(self._hold(pair[1]))
                except UnfitError as error:
                    raise blame(self._combiner_label, error) from None
                values[:] = combined
            for value in values:
                size += value.__sizeof__()
        return size

    def _flush(self) -> None:
        if self._combiner:
            self._combine(least=1)
        checksum = _checksum_without_order if self._secondary_sort else None
        for (key, values), encoded in zip(self._groups.items(), self._encoded_keys):
            if values:
                self._write_values(
                    encoded, checksum(key) if checksum else crc32(encoded), key, values
                )
        self._groups.clear()
        self._encoded_keys.clear()
        self._key_bytes = 0
        self._has_pickles = False

    def _write_values(self, encoded: bytes, checksum: int, key: Any, values: list[Any]) -> None:
        count = len(values)
        if count <= _RECORD_VALUES:
            record = key, values, self._has_pickles
            try:
                payload = pickle.dumps(record, _PROTOCOL)
            except Exception:
                payload = _cloudpickle(record)
            if len(payload) <= _RECORD_BYTES or count == 1:
                head, tail = _I32.pack(len(encoded) + 4), _pack_two(checksum, len(payload))
                self._write(b"".join((head, encoded, tail, payload)))
                return
        step = min(_RECORD_VALUES, -(-count // 8))
        for start in range(0, count, step):
            self._write_values(encoded, checksum, key, values[start : start + step])


def read_groups(stream: BinaryIO, *, secondary_sort: bool) -> Iterator[tuple[Any, Iterator[Any]]]:
    """Each key of a reducer's input, with an iterator that reads its values as they are used."""
    key_of = (lambda record: record[0][0]) if secondary_sort else itemgetter(0)
    values_of, flatten = itemgetter(1), chain.from_iterable
    for key, records in groupby(_read_records(stream), key_of):
        yield key, flatten(map(values_of, records))


def _read_records(stream: BinaryIO) -> Iterator[tuple[Any, Iterable[Any]]]:
    read, number, loads = stream.read, _I32.unpack_from, pickle.loads
    while head := read(4):
        (key_size,) = number(head)
        key, values, has_pickles = loads(read(number(read(key_size + 4), key_size)[0]))
        yield key, _thaw(values, True) if has_pickles else values


def _thaw(values: list[Any], has_pickles: bool) -> Iterator[Any]:
    if not has_pickles:
        return iter(values)
    return (pickle.loads(value) if type(value) is bytes else value for value in values)


def _cloudpickle(value: object) -> bytes:
    """Slower, but it takes instances of a class that was defined inside a function."""
    import cloudpickle

    try:
        pickled: bytes = cloudpickle.dumps(value, _PROTOCOL)
    except Exception as error:
        problem = f"a value of type {type_name(value)}, which cannot be pickled: {error}"
        raise UnfitError(problem) from None
    return pickled


def _encode_with_order(key: object) -> bytes:
    if not isinstance(key, tuple) or len(key) != 2:
        raise UnfitError(f"the key {excerpt(key)}, but secondary_sort needs (key, order)")
    return encode_key(key)


def _checksum_without_order(key: tuple[object, object]) -> int:
    return crc32(encode_key(key[0]))

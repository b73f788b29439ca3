"""Gathers a mapper's pairs by key, combines them and writes them, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from sys import getsizeof
from typing import Any, BinaryIO, Callable

from .calls import as_pair, blame
from .failures import BadPairError, excerpt
from .keys import encode_key
from .records import freeze, thaw, write_records

_BUFFER_BYTES = 48 << 20
_KEY_BYTES = 250  # a dict entry, a list, the key and its encoding
_OBJECT_BYTES = 50
_SLOT_BYTES = 12
_PAIRS_BETWEEN_CHECKS = 1024

_FIXED = frozenset({int, float, bool, type(None)})
_END = object()


class Shuffler:
    """Holds numbers and strings as they are, and pickles other values before they can change.

    A dict groups the pairs, which is sound because keys are equal in Python exactly when their
    encodings are.
    """

    def __init__(
        self,
        stream: BinaryIO,
        *,
        combiner: Callable[..., Iterable[Any]] | None,
        combiner_label: str,
        secondary_sort: bool,
    ) -> None:
        self._stream = stream
        self._combiner = combiner
        self._combiner_label = combiner_label
        self._secondary_sort = secondary_sort
        self._groups: dict[Any, list[Any]] = {}
        self._encoded_keys: list[bytes] = []  # in the order of _groups
        self._has_pickles = False

    def shuffle(self, pairs: Iterator[Any]) -> None:
        room = _BUFFER_BYTES
        while self._gather(pairs, room):
            room = _BUFFER_BYTES - sum(_KEY_BYTES + 2 * len(key) for key in self._encoded_keys)
            if self._combiner and room > _BUFFER_BYTES // 4:
                self._combine(least=2)
                room -= sum(map(getsizeof, chain.from_iterable(self._groups.values())))
            if not self._combiner or room <= _BUFFER_BYTES // 4:
                self._flush()
                room = _BUFFER_BYTES
        self._flush()

    def _gather(self, pairs: Iterator[Any], room: int) -> bool:
        """Takes pairs until `room` bytes are used, and says whether there may be more."""
        groups, encoded_keys = self._groups, self._encoded_keys
        encode = _encode_with_order if self._secondary_sort else encode_key
        while room > 0:
            pair: Any = _END
            for pair in islice(pairs, _PAIRS_BETWEEN_CHECKS):
                try:
                    key, value = pair if type(pair) is tuple else as_pair(pair)
                    values = groups.get(key)
                except (ValueError, TypeError):
                    encode(as_pair(pair)[0])  # raises the better error
                    raise
                if values is None:
                    encoded = encode(key)
                    encoded_keys.append(encoded)
                    groups[key] = values = []
                    room -= _KEY_BYTES + 2 * len(encoded)
                elif type(value) is int:
                    values.append(value)
                    continue
                if type(value) not in _FIXED:
                    if type(value) is not str:
                        value, self._has_pickles = freeze(value), True
                    room -= _OBJECT_BYTES + len(value)
                values.append(value)
                if room < 0:
                    break
            if pair is _END:
                return False
            # Weighing every number would slow the loop, so the last one stands for all.
            is_new_object = type(value) is float or (type(value) is int and abs(value) > 256)
            room -= _PAIRS_BETWEEN_CHECKS * (_SLOT_BYTES + is_new_object * getsizeof(value))
        return True

    def _combine(self, least: int) -> None:
        """Replaces the values of each key that has at least so many with the combiner's."""
        combiner, open_values = self._combiner, thaw if self._has_pickles else iter
        assert combiner
        try:
            for key, values in self._groups.items():
                if len(values) < least:
                    continue
                combined = []
                for pair in combiner(key, open_values(values)):
                    same, value = pair if type(pair) is tuple and len(pair) == 2 else as_pair(pair)
                    if same is not key and encode_key(same) != encode_key(key):
                        raise BadPairError(
                            f"the key {excerpt(same)} when given {excerpt(key)}. "
                            "A combiner must keep its key"
                        )
                    if type(value) not in _FIXED and type(value) is not str:
                        value, self._has_pickles = freeze(value), True
                    combined.append(value)
                values[:] = combined
        except BadPairError as error:
            raise blame(self._combiner_label, error) from None

    def _flush(self) -> None:
        if self._combiner:
            self._combine(least=1)
        write_records(
            self._stream,
            zip(self._encoded_keys, self._groups, self._groups.values()),
            has_pickles=self._has_pickles,
            secondary_sort=self._secondary_sort,
        )
        self._groups.clear()
        self._encoded_keys.clear()
        self._has_pickles = False


def _encode_with_order(key: object) -> bytes:
    if not isinstance(key, tuple) or len(key) != 2:
        raise BadPairError(f"the key {excerpt(key)}, but secondary_sort needs (key, order)")
    return encode_key(key)

"""A memory that forgets what was least recently stored."""

from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """Values by key, whose weights add up to no more than `capacity`."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()

    def get(self, key: K) -> V | None:
        """The value, if it is still kept."""
        return self._entries[key][0] if key in self._entries else None

    def put(self, key: K, value: V, weight: int = 1) -> V:
        """Keep `value`, and return it."""
        if key in self._entries:
            self._room += self._entries.pop(key)[1]
        self._entries[key] = value, weight
        self._room -= weight
        while self._room < 0:
            self._room += self._entries.popitem(last=False)[1][1]
        return value

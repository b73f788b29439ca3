"""A cache of bounded size."""

from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """Values by key, with a bound on their total weight. The least recently put go first."""

    def __init__(self, capacity: int) -> None:
        self._room = capacity
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()

    def get(self, key: K) -> V | None:
        """The value, if it is still kept."""
        return self._entries[key][0] if key in self._entries else None

    def values(self) -> list[V]:
        """All that is kept, oldest first."""
        return [value for value, _ in self._entries.values()]

    def put(self, key: K, value: V, weight: int = 1) -> V:
        """Keep `value`, and return it."""
        if key in self._entries:
            self._room += self._entries.pop(key)[1]
        self._entries[key] = value, weight
        self._room -= weight
        while self._room < 0:
            self._room += self._entries.popitem(last=False)[1][1]
        return value

"""The input of one map task."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class FileRange:
    """Bytes of one file. The path is a fully qualified URI, and is not percent-encoded."""

    path: str
    start: int
    length: int


@dataclass(frozen=True, slots=True)
class Split:
    """What one map task reads, and the hosts that hold it. Only combined input has many ranges."""

    ranges: tuple[FileRange, ...]
    hosts: tuple[str, ...] = ()

    @property
    def length(self) -> int:
        return sum(part.length for part in self.ranges)

"""Finds where a CSV file can be cut, although a line break may stand within quotes.

The quotes after a place tell whether it is within quotes: on the wrong assumption they soon stand
in the middle of fields. The task that reads up to the cut checks it, since it knows for sure.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from .storage import SeekableFile

WINDOW = 1 << 18


def find_cut(file: Any, offset: int, size: int, delimiter: bytes) -> int:
    """The start of a row after `offset`, or the file's end. A later offset gives no earlier row."""
    for start in range(-(-offset // WINDOW) * WINDOW, size, WINDOW):
        file.seek(start)
        before, found, text = bytes(file.read(WINDOW)).partition(b"\n")
        parts = text[: text.rfind(b"\n") + 1].split(b'"')
        line = start + len(before) + 1
        # What lies outside quotes is every other part: from the first, or from the second.
        is_outside = _fits([b"\n" + parts[0], *parts[2::2]], delimiter)
        is_inside = len(parts) > 1 and _fits(parts[1::2], delimiter)
        if found and is_outside and not is_inside:
            return line
        if is_inside and not is_outside:
            for index in range(1, len(parts), 2):
                if b"\n" in parts[index]:
                    skipped = sum(map(len, parts[:index])) + index
                    return line + skipped + parts[index].index(b"\n") + 1
    return size


def _fits(outside: list[bytes], delimiter: bytes) -> bool:
    """Whether the quotes around these parts are doubled, or else end and start fields."""
    edges = (delimiter, b"\n", b"\r")
    return all(
        not part or (part.startswith(edges) and part.rstrip(b" ").endswith(edges))
        for part in outside
    )


class FileRange(SeekableFile):
    """Some of a file's bytes, as a file."""

    def __init__(self, file: Any, start: int, end: int) -> None:
        super().__init__(end - start)
        self._file, self._start = file, start

    def fetch(self, start: int, length: int) -> bytes:
        self._file.seek(self._start + start)
        return bytes(self._file.read(length))


def count_lines(file: Any, end: int) -> int:
    blocks = iter(partial(FileRange(file, 0, end).read, 16 * WINDOW), b"")
    return sum(block.count(b"\n") for block in blocks)

"""The `-k2,3nr` options of `KeyFieldBasedPartitioner` and `KeyFieldBasedComparator`."""

import re
from decimal import Decimal
from typing import Any, NamedTuple

_FIELD = re.compile(r"(\d+)(?:\.(\d+))?([nr]*)(?:,(\d+)(?:\.(\d+))?([nr]*))?", re.ASCII)
_NUMBER = re.compile(rb"(-?)(\d*)(?:\.(\d*)|(.?))", re.DOTALL)
_INVERTED = bytes(range(255, -1, -1))


class _Field(NamedTuple):
    first: int
    first_character: int
    last: int
    last_character: int
    flags: str


class KeyFields:
    """Parts of a key, counted from 1 as by `sort`. Raises `ValueError` for malformed options."""

    def __init__(self, options: str, separator: bytes) -> None:
        words = re.sub(r"-k\s+", "-k", options).split()
        # Hadoop passes over any other word, -rn too.
        flags = "".join(word for word in words if word in ("-n", "-r", "-nr"))
        specs = [word[2:] for word in words if word.startswith("-k")] or ["1"]
        self._fields = [_parse(spec, flags) for spec in specs]
        self._separator = separator

    def cut(self, key: bytes) -> list[bytes | None]:
        """Each part, or `None` where the key is too short to have it."""
        words, gap = key.split(self._separator), len(self._separator)
        starts = [0]
        for word in words:
            starts.append(starts[-1] + len(word) + gap)
        parts: list[bytes | None] = []
        for first, first_character, last, last_character, _ in self._fields:
            start = starts[first - 1] + first_character - 1 if first <= len(words) else len(key)
            end = len(key)
            if 0 < last <= len(words):
                end = starts[last - 1] + (last_character or len(words[last - 1]))
            parts.append(key[start:end] if start < len(key) else None)
        return parts

    def sort_key(self, key: bytes) -> list[Any]:
        """Something that compares as the key does."""
        order: list[Any] = []
        for field, part in zip(self._fields, self.cut(key), strict=True):
            sign = -1 if "r" in field.flags else 1
            if part is None:  # it comes first, and equals no other key
                return [*order, -sign, key]
            if "n" in field.flags:
                order += 0, _number(part, sign)
            else:
                order += 0, part if sign > 0 else (*part.translate(_INVERTED), 256)
        return order


def _parse(spec: str, usual_flags: str) -> _Field:
    match = _FIELD.fullmatch(spec)
    if not match or not int(match[1]) or not int(match[2] or 1):
        raise ValueError(f"-k{spec} is not of the form -k field[.char][nr][,field[.char][nr]]")
    first, first_character, flags, last, last_character, more_flags = match.groups("")
    positions = int(first), int(first_character or 1), int(last or 0), int(last_character or 0)
    return _Field(*positions, flags + more_flags or usual_flags)


def _number(text: bytes, sign: int) -> tuple[Decimal, int]:
    """The number that `text` starts with, or 0. The byte after an integer breaks ties."""
    match = _NUMBER.match(text)
    assert match
    minus, whole, fraction, after = match.groups(b"")
    sign = -sign if minus else sign
    number = Decimal((b"0%s.%s" % (whole, fraction)).decode())
    return number if sign > 0 else number.copy_negate(), sign * int.from_bytes(after)

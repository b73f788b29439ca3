"""Writes a job's last pairs as lines: JSON pairs, or plain text."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, BinaryIO

from .calls import as_pair
from .failures import BadPairError, excerpt, type_name
from .pairs import format_pair

_PRINTABLE = frozenset({int, float, Decimal, date, datetime, time})
_BATCH_CHARACTERS = 1 << 16
_USE_PAIRS = 'Convert it, or use write_as="pairs"'


def write_output(pairs: Iterable[Any], stream: BinaryIO, write_as: str) -> None:
    format_line = format_pair if write_as == "pairs" else _format_text
    lines: list[str] = []
    size = 0
    for pair in pairs:
        key, value = pair if type(pair) is tuple and len(pair) == 2 else as_pair(pair)
        try:
            line = format_line(key, value)
        except RecursionError:
            raise BadPairError("a value that holds itself, or is nested too deeply") from None
        lines.append(line)
        size += len(line) + 1
        if size > _BATCH_CHARACTERS:
            _write_lines(lines, stream)
            size = 0
    _write_lines(lines, stream)


def _write_lines(lines: list[str], stream: BinaryIO) -> None:
    lines.append("")
    try:
        stream.write("\n".join(lines).encode("utf-8", "surrogateescape"))
    except UnicodeEncodeError:
        raise BadPairError(f"a lone surrogate, which UTF-8 cannot hold. {_USE_PAIRS}") from None
    lines.clear()


def _format_text(key: object, value: object) -> str:
    """Columns with tabs between. As in Hadoop, a key or value of None is left out."""
    columns = _columns(key) + _columns(value)
    line = "\t".join(columns)
    # A string at the end is the rest of the line, tabs and all.
    checked = columns[:-1] if type(key if value is None else value) is str else columns
    if "\n" in line or "\r" in line or "\t" in "".join(checked):
        raise BadPairError(
            f"{excerpt((key, value))}, where a tab or a line break would shift the columns or "
            f"lines of plain text. {_USE_PAIRS}"
        )
    return line


def _columns(item: object) -> list[str]:
    if type(item) is str:
        return [item]
    if isinstance(item, (tuple, list)):
        return list(map(_column, item))
    return [] if item is None else [_column(item)]


def _column(item: object) -> str:
    if type(item) is str or type(item) in _PRINTABLE:
        return str(item)
    if item is None:
        return r"\N"  # Hive's NULL
    if type(item) is bool:
        return "true" if item else "false"
    if type(item) is bytes:
        return item.decode("utf-8", "surrogateescape")
    raise BadPairError(
        f"{excerpt(item)}, of type {type_name(item)}, which is no column of text. {_USE_PAIRS}"
    )

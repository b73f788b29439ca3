"""Turns a map task's lines into what its mapper is given."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

from .failures import TaskError, excerpt
from .pairs import parse_json, parse_pair
from .spec import configured
from .task import Task

SKIPPED_LINES = "Lines skipped"
_BLOCK_BYTES = 1 << 16
_PARSERS = {
    "json": (parse_json, "JSON"),
    "pairs": (parse_pair, "a JSON key, a tab and a JSON value"),
}


class InputReader:
    """Reads in blocks, since one decode and one split cost far less than one for each line."""

    def __init__(self, stream: BinaryIO, task: Task, *, read_as: str, decode_errors: str) -> None:
        self._stream = stream
        self._task = task
        self._read_as = read_as
        self._decode_errors = decode_errors
        self._lines_read = 0

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._batches())

    def _batches(self) -> Iterator[list[Any]]:
        while block := self._stream.read(_BLOCK_BYTES):
            if not block.endswith(b"\n"):
                block += self._stream.readline()
            if block.endswith(b"\n"):
                block = block[:-1]
            try:
                batch = self._decode(block)
            except (ValueError, RecursionError):
                batch = self._decode_each_line(block)
            self._lines_read += block.count(b"\n") + 1
            yield batch

    def _decode(self, block: bytes) -> list[Any]:
        if self._read_as == "bytes":
            return block.split(b"\n")
        errors = "replace" if self._decode_errors == "replace" else "strict"
        lines = block.decode("utf-8", errors).split("\n")
        if self._read_as == "text":
            return lines
        parse, _ = _PARSERS[self._read_as]
        return [parse(line) for line in lines if line and not line.isspace()]

    def _decode_each_line(self, block: bytes) -> list[Any]:
        batch = []
        for number, line in enumerate(block.split(b"\n"), self._lines_read + 1):
            try:
                batch += self._decode(line)
            except (ValueError, RecursionError) as error:
                if self._decode_errors != "skip":
                    raise self._explain(number, line, error) from None
                self._task.count(SKIPPED_LINES)
        return batch

    def _explain(self, number: int, line: bytes, error: Exception) -> TaskError:
        file = self._task.input_file or "the input"
        start = configured("mapreduce.map.input.start") or "0"
        place = f"Line {number}" if start == "0" else f"Line {number} after byte {start}"
        if isinstance(error, UnicodeDecodeError):
            wanted, fix = "UTF-8", '{read_as="bytes"}, or {decode_errors="replace"} or "skip"'
        else:
            wanted, fix = (
                _PARSERS[self._read_as][1],
                'another {read_as=}, or {decode_errors="skip"}',
            )
        problem = f"{place} of {file} is not {wanted} ({error}): {excerpt(line)}."
        return TaskError(problem, "input", f"Correct the file, or use {fix}.")

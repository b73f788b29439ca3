"""Turns a map task's lines into what its mapper is given, and knows where each came from."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from operator import itemgetter, length_hint
from typing import Any, BinaryIO

from .failures import READING_PREFIX, TaskError, excerpt
from .framing import HEAD_BYTES, Block, Frames, Piece, foreign_format
from .pairs import parse_json, parse_pair
from .spec import JobSpec, Source
from .task import Task, report_counts

SKIPPED_LINES = "Lines skipped"
_PARSERS = {
    "json": (parse_json, "JSON"),
    "pairs": (parse_pair, "a JSON key, a tab and a JSON value"),
}


def enter_piece(task: Task, piece: Piece) -> None:
    """Tells the task's functions which file they are given, in all the ways that they may ask."""
    task.input_file = piece.uri
    for name, value in (("file", piece.uri), ("start", piece.start), ("length", piece.length)):
        for variable in (f"mapreduce_map_input_{name}", f"map_input_{name}"):
            if piece.uri is None:
                os.environ.pop(variable, None)
            else:
                os.environ[variable] = str(value)


class LineReader:
    """Iterates over the records that Hadoop sends, or over lists of them."""

    def __init__(
        self, stream: BinaryIO, task: Task, spec: JobSpec, source: Source, pieces: list[Piece]
    ) -> None:
        self._frames = Frames(stream, len(pieces))
        self._task = task
        self._pieces = pieces
        self._batch_size = spec.batch_size
        self._format = source.format
        self._splits_at_cr = source.splits_at_cr
        self._encoding = source.options.get("encoding", "utf-8")
        self._header = source.options.get("skip_lines", 0)
        self._skips = spec.decode_errors == "skip"
        self._errors = "replace" if spec.decode_errors == "replace" else "strict"
        self._has_read = False
        self._first_skipped: TaskError | None = None
        # Where the reading stands. The iterator tells which record was taken last, at no cost.
        self._piece = pieces[0]
        self._lines_before = 0
        self._lines: Sequence[Any] = ()
        self._indices: Sequence[int] = ()
        self._unread: Iterator[Any] = iter(())
        self._batch: str | None = None

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._read_pieces())

    def place(self) -> str | None:
        """The record or batch that the mapper has, in words."""
        if self._batch or not self._indices:
            return self._batch
        index = self._indices[len(self._indices) - length_hint(self._unread) - 1]
        return f"line {self._number(index)}: {excerpt(self._lines[index])}"

    def _read_pieces(self) -> Iterator[Iterator[Any]]:
        for number, blocks in groupby(self._frames, itemgetter(0)):
            self._piece, self._lines_before = self._pieces[number], 0
            enter_piece(self._task, self._piece)
            records = self._read_piece(map(itemgetter(1), blocks))
            if self._batch_size:
                yield self._in_batches(chain.from_iterable(records), self._batch_size)
            else:
                yield from records
        self._finish()

    def _read_piece(self, blocks: Iterable[Block]) -> Iterator[Iterator[Any]]:
        starts_file = self._piece.start == 0
        header = self._header if starts_file else 0
        for block in blocks:
            if starts_file and not self._lines_before and self._format != "bytes":
                self._check_is_text(block)
            if self._splits_at_cr and isinstance(block, bytes) and b"\r" in block:
                block = (block + b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")[:-1]
            if header:
                lines = _split(block)
                block, skipped = lines[header:], min(header, len(lines))
                header, self._lines_before = header - skipped, self._lines_before + skipped
            try:
                records = self._decode(block)
            except (ValueError, RecursionError):
                records = self._decode_each_line(_split(block))
            self._has_read |= bool(records)
            self._unread = iter(records)
            yield self._unread
            self._lines_before += len(self._lines)
            self._indices = ()
        if header and not self._piece.ends_file:
            raise TaskError(
                f"The first split of {self._piece.uri} ends before the {self._header} lines that "
                "are to be skipped, so another task would read the rest of them.",
                "input",
                "Use larger splits.",
            )

    def _in_batches(self, records: Iterator[Any], size: int) -> Iterator[list[Any]]:
        for first in records:
            start = self.place()
            batch = [first, *islice(records, size - 1)]
            self._batch = f"the batch of {len(batch):,} that starts with {start}"
            yield batch
            self._batch = None

    def _decode(self, block: Block) -> list[Any]:
        if self._format == "bytes":
            self._lines = undecoded = _split(block)
            self._indices = range(len(undecoded))
            return undecoded
        if isinstance(block, bytes):
            lines = block.decode(self._encoding, self._errors).split("\n")
        else:
            lines = [line.decode(self._encoding, self._errors) for line in block]
        records: list[Any] = lines
        indices: Sequence[int] = range(len(lines))
        if self._format in _PARSERS:
            parse, _ = _PARSERS[self._format]
            records = [parse(line) for line in lines if line and not line.isspace()]
            if len(records) < len(lines):
                indices = [index for index in indices if lines[index].strip()]
        self._lines, self._indices = lines, indices
        return records

    def _decode_each_line(self, lines: list[bytes]) -> list[Any]:
        records: list[Any] = []
        indices: list[int] = []
        for index, line in enumerate(lines):
            try:
                decoded = self._decode([line])
            except (ValueError, RecursionError) as error:
                self._indices = ()
                if not self._skips:
                    raise self._explain(index, line, error) from None
                self._first_skipped = self._first_skipped or self._explain(index, line, error)
                self._task.count(SKIPPED_LINES)
            else:
                records += decoded
                indices += [index] * len(decoded)
        self._lines = [line.decode(self._encoding, "replace") for line in lines]
        self._indices = indices
        return records

    def _check_is_text(self, block: Block) -> None:
        head = block if isinstance(block, bytes) else block[0]
        if found := foreign_format(head[:HEAD_BYTES]):
            name, fix = found
            raise TaskError(f"{self._piece.uri} is {name}, not lines of text.", "input", fix)

    def _finish(self) -> None:
        if markers := self._frames.markers:
            report_counts(
                "org.apache.hadoop.mapreduce.TaskCounter", {"MAP_INPUT_RECORDS": -markers}
            )
        if len(self._pieces) > 1:
            # If Hadoop broke off, its own error will not name the file.
            os.write(2, f"\n{READING_PREFIX}{self._pieces[markers].uri}\n".encode(errors="replace"))
        if self._first_skipped and not self._has_read:
            raise TaskError(
                f"The task skipped every line. {self._first_skipped}",
                "input",
                "Check {read_as=}, or give the files' encoding: {Text(encoding=...)}.",
            )

    def _number(self, index: int) -> str:
        """A task that starts in the middle of a file cannot know how many lines came before."""
        number, start = self._lines_before + index + 1, self._piece.start
        return f"{number} after byte {start}" if start else str(number)

    def _explain(self, index: int, line: bytes, error: Exception) -> TaskError:
        if isinstance(error, UnicodeError):
            wanted = self._encoding.upper()
            fix = '{read_as="bytes"}, or {decode_errors="replace"} or "skip"'
            if self._format == "text":
                fix = "its own encoding with {Text(encoding=...)}, " + fix
        else:
            wanted = _PARSERS[self._format][1]
            fix = 'another {read_as=}, or {decode_errors="skip"}'
        place = f"Line {self._number(index)} of {self._piece.uri or 'the input'}"
        problem = f"{place} is not {wanted} ({error}): {excerpt(line)}."
        return TaskError(problem, "input", f"Correct the file, or use {fix}.")


def _split(block: Block) -> list[bytes]:
    return block.split(b"\n") if isinstance(block, bytes) else block

"""How a Python job's files are read and written, and inputs that have a format of their own."""

import codecs
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import PurePath
from typing import Any, ClassVar, Literal, Protocol, runtime_checkable

from aioyarnmr.errors import JobDefinitionError

ReadName = Literal["text", "bytes", "json", "pairs"]
WriteName = Literal["pairs", "text"]


@dataclass(frozen=True, kw_only=True)
class Format:
    """A kind of file. Its name chooses a task's reader and writer, which are given its fields."""

    name: ClassVar[str]
    arguments: ClassVar[tuple[str, ...]] = ("line",)
    """What a mapper takes for each record."""

    @property
    def options(self) -> dict[str, Any]:
        """The fields as plain data, which any version of Python can unpickle."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def check_writable(self) -> None:
        """Raise `JobDefinitionError` unless a job can write this format with these options."""
        raise JobDefinitionError(f"A job can read {self.name}, but not write it.")


@dataclass(frozen=True, kw_only=True)
class Text(Format):
    """Lines of text, for `read_as` or `write_as`. `"text"` is short for `Text()`.

    Attributes:
        encoding: As Python names it, such as `"latin-1"` or `"cp1252"`.
        skip_lines: How many lines to pass over at the start of each file: 1 for a header.
    """

    name = "text"
    encoding: str = "utf-8"
    skip_lines: int = 0

    def __post_init__(self) -> None:
        if type(self.skip_lines) is not int or self.skip_lines < 0:
            raise JobDefinitionError(f"skip_lines is a number of lines, not {self.skip_lines!r}.")
        try:
            # Hadoop drops a byte order mark itself, and tasks write none.
            encoding = codecs.lookup(self.encoding).name.removesuffix("-sig")
            line_end = "\r\n".encode(encoding)
        except (LookupError, TypeError):
            raise JobDefinitionError(f"Python has no text encoding {self.encoding!r}.") from None
        if line_end != b"\r\n":
            raise JobDefinitionError(
                f"Hadoop cannot find the ends of lines in {self.encoding}.",
                f"Convert the files: iconv -f {self.encoding} -t utf-8.",
            )
        object.__setattr__(self, "encoding", encoding)

    def check_writable(self) -> None:
        """Raise `JobDefinitionError` if an option is only for reading."""
        if self.skip_lines:
            raise JobDefinitionError("skip_lines is for reading, and has no meaning in write_as.")


class Bytes(Format):
    """Lines that are not decoded, and that only LF ends."""

    name = "bytes"


class Json(Format):
    """A JSON value on each line."""

    name = "json"
    arguments = ("record",)


class Pairs(Format):
    """A JSON key, a tab and a JSON value on each line."""

    name = "pairs"
    arguments = ("key", "value")

    def check_writable(self) -> None:
        """It has no options."""


FORMATS: dict[str, type[Format]] = {kind.name: kind for kind in (Text, Bytes, Json, Pairs)}


def to_format(format_or_name: Format | str) -> Format:
    """The format that a name is short for."""
    if isinstance(format_or_name, Format):
        return format_or_name
    if not isinstance(format_or_name, str) or format_or_name not in FORMATS:
        raise JobDefinitionError(
            f"{format_or_name!r} is no format.", f"Give Text(...), or one of {', '.join(FORMATS)}."
        )
    return FORMATS[format_or_name]()


@runtime_checkable
class EarlierJob(Protocol):
    """A `Job`, as far as a job that reads its output knows it."""

    async def _output_as_input(self) -> tuple[str, Format]: ...


@dataclass(frozen=True)
class Input:
    """One of a job's `inputs`, with a format or a mapper of its own: Hadoop's `MultipleInputs`.

    What it leaves out comes from the job.

    Attributes:
        path: A file, a folder, a glob, or an earlier `Job`.
        read_as: The format of its files. An earlier job's output is read as it was written.
        mapper: The Python function that is given its records.
    """

    path: str | PurePath | EarlierJob
    _: KW_ONLY
    read_as: ReadName | Format | None = None
    mapper: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if self.path == "" or not isinstance(self.path, str | PurePath | EarlierJob):
            raise JobDefinitionError(f"An Input is one path or one Job, not {self.path!r}.")
        if self.read_as is not None:
            to_format(self.read_as)
        if not (self.mapper is None or callable(self.mapper)):
            raise JobDefinitionError(f"An Input's mapper is a function, not {self.mapper!r}.")


@dataclass
class InputGroup:
    """The paths of a job that share a format and a mapper. A map task reads from one group."""

    paths: list[str]
    read_as: Format
    mapper: Callable[..., Any] | None

"""The flags of `run` that choose a format and its options."""

from __future__ import annotations

from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

import aioyarnmr
from aioyarnmr.cli.parser import Parser, commas, count, pair


def _delimiter(text: str) -> str:
    return "\t" if text in (r"\t", "tab") else text


def _yes_or_no(text: str) -> bool:
    if text not in ("yes", "no"):
        raise ArgumentTypeError(f"give yes or no, not {text!r}")
    return text == "yes"


# How each option's value is parsed, what it looks like, and what it means. A pair may be repeated.
_Flags = dict[str, tuple[Callable[[str], Any], str, str]]
_READING: _Flags = {
    "encoding": (str, "ENCODING", "of text or CSV, if it is not UTF-8"),
    "skip-lines": (count, "N", "lines to pass over at the start of each file"),
    "columns": (commas, "A,B", "the only columns of a table to read"),
    "where": (pair, "COLUMN=VALUE", "a partition to read"),
    "schema": (pair, "COLUMN=TYPE", "a column's type, such as int64 or decimal(10,2)"),
    "delimiter": (_delimiter, "CHARACTER", "between the fields of CSV"),
    "header": (_yes_or_no, "yes|no", "whether CSV has one"),
    "null": (str, "TEXT", "what stands for null in CSV"),
    "escape": (str, "CHARACTER", "what stands before a quote within quotes in CSV"),
}
_WRITING: _Flags = {
    "partition-by": (commas, "A,B", "the columns that become the output's folders"),
    "compression": (str, "CODEC", "of Parquet or ORC"),
    **{
        f"write-{name}": (*_READING[name][:2], f"as --{name}, for the output")
        for name in ("encoding", "schema", "delimiter", "header", "null")
    },
}
_WITH_OPTIONS = ("text", "parquet", "orc", "avro", "csv")


def add_format_flags(parser: Parser) -> None:
    """Add `--read-as`, `--write-as` and their options."""
    reads = ["text", "bytes", "json", "pairs", "parquet", "orc", "avro", "csv"]
    parser.add("--read-as", choices=reads, default="text", help="the format of the inputs")
    writes = ["pairs", "text", "parquet", "orc", "csv"]
    parser.add("--write-as", choices=writes, default="pairs", help="the format of the output")
    for name, (parse, metavar, about) in (_READING | _WRITING).items():
        add = parser.repeated if parse is pair else parser.add
        add(f"--{name}", type=parse, metavar=metavar, help=about)


def parse_own(words: Iterable[str]) -> dict[str, Any]:
    """The `NAME=VALUE` words of an input that has a format or a mapper of its own."""
    own: dict[str, Any] = {}
    for name, text in map(pair, words):
        if name in ("mapper", "read-as") and text:
            own[name] = text
        elif name in _READING:
            value = _READING[name][0](text)
            own[name] = [*own.get(name, ()), value] if _READING[name][0] is pair else value
        else:
            raise ArgumentTypeError(
                f"it takes mapper=, read-as=, {'=, '.join(_READING)}=, not '{name}={text}'"
            )
    return own


def read_format(args: Namespace, own: Mapping[str, Any]) -> Any:
    """What an input leaves out comes from the job's flags, unless it names a format of its own."""
    shared = {} if "read-as" in own else _given(args, _READING)
    options = shared | {name: own[name] for name in _READING if name in own}
    return _format(own.get("read-as", args.read_as), options)


def write_format(args: Namespace) -> Any:
    """The output's."""
    return _format(args.write_as, _given(args, _WRITING))


def _given(args: Namespace, flags: _Flags) -> dict[str, Any]:
    values = {name: getattr(args, name.replace("-", "_")) for name in flags}
    return {name: value for name, value in values.items() if value not in (None, [])}


def _format(name: str, given: Mapping[str, Any]) -> Any:
    if not given:
        return name
    kind: Any = getattr(aioyarnmr, name.title()) if name in _WITH_OPTIONS else None
    options = {}
    for flag, value in given.items():
        option = flag.removeprefix("write-").replace("-", "_")
        if not kind or option not in [field.name for field in fields(kind)]:
            raise aioyarnmr.JobDefinitionError(f"The format {name} has no option {flag}.")
        if option == "where":
            value = {column: [v for c, v in value if c == column] for column, _ in value}
        options[option] = dict(value) if option == "schema" else value
    return kind(**options)

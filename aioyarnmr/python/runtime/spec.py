"""What a task is told: by the client in the job's zip, and by Streaming in its environment."""

from __future__ import annotations

import os
from typing import Any, Callable, NamedTuple


class Role(NamedTuple):
    """A mapper, combiner or reducer, and how to call it."""

    function: Callable[..., Any]
    label: str
    takes_task: bool
    is_generator: bool


class Code(NamedTuple):
    """A pickle of the job's roles, and of the classes and functions that it holds by value."""

    pickled: bytes
    bytecode_of: list[str]
    """The functions that it holds as bytecode, which only the client's minor version can run."""
    lines: dict[str, dict[int, str]]
    """Their source, by file and line number, for tracebacks."""


class JobSpec(NamedTuple):
    """It holds plain data only, so that any version of Python can read it."""

    client_version: tuple[int, int]
    client_python: str
    code: Code
    code_by_value: Code | None
    """The same roles without their modules, for a node that cannot import those."""
    module_files: dict[str, bytes]
    packages: dict[str, str]
    """The package that holds each imported module on the client, for advice."""
    read_as: str
    write_as: str
    decode_errors: str
    secondary_sort: bool
    map_only: bool


def configured(key: str) -> str | None:
    return os.environ.get(key.replace(".", "_"))


def input_file() -> str | None:
    # Of a split that combines files, Hadoop names only the first.
    combined = "Combine" in (configured("mapred.input.format.class") or "")
    return None if combined else configured("mapreduce.map.input.file")


def attempt_id() -> str | None:
    return configured("mapreduce.task.attempt.id")

"""What the client tells the runtime about a job."""

from __future__ import annotations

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
    read_as: str
    write_as: str
    decode_errors: str
    secondary_sort: bool
    map_only: bool

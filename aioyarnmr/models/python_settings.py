"""The settings of a `Job` whose mapper, combiner and reducer are Python callables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(kw_only=True, eq=False, repr=False)
class PythonSettings:
    """How Python tasks read, write and start. Each field is a keyword and an attribute of `Job`."""

    read_as: Literal["text", "bytes", "json", "pairs"] = "text"
    """What the mapper is given for each line: a `str`, `bytes`, a parsed JSON value, or the
    `key, value` that an earlier job wrote."""

    write_as: Literal["pairs", "text"] = "pairs"
    """How pairs are written: as a JSON key, a tab and a JSON value, or as plain text."""

    decode_errors: Literal["fail", "replace", "skip"] = "fail"
    """What a line that cannot be decoded does: fail the task, have its bad UTF-8 replaced with
    U+FFFD, or be skipped and counted."""

    secondary_sort: bool = False
    """Whether the mapper's keys are `(key, order)`: the reducer is called once for each `key`,
    with its values sorted by `order`."""

    modules: Sequence[str] = ()
    """Names of modules and packages to send as source, besides the ones that are found."""

    python: str | None = None
    """The interpreter on the nodes: a program name or a path, inside `python_archive` if there is
    one. By default, the node's closest match for this Python."""

    python_archive: str | Path | None = None
    """A packed environment (conda-pack, venv-pack) whose interpreter runs the tasks."""

"""Results on stdout, as text or JSON; all else on stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from aioyarnmr.cli.wording import in_flags
from aioyarnmr.models.text import one_line, printable


def show(*lines: str) -> None:
    """Print results."""
    sys.stdout.write("".join(f"{printable(line)}\n" for line in lines))
    sys.stdout.flush()


def answer(as_json: bool, value: object, lines: Iterable[str]) -> None:
    """Print a result in the form that was asked for."""
    if as_json:
        show_json(value)
    else:
        show(*lines)


def show_json(value: object) -> None:
    """Print one line of JSON."""
    print(json.dumps(value, default=plain), flush=True)


def plain(value: Any) -> Any:
    """What JSON makes of one of the library's objects."""
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping | BaseModel):
        return dict(value)
    return {field.name: getattr(value, field.name) for field in fields(value)}


def pass_on(chunk: bytes, *, to_stderr: bool = False) -> None:
    """Write a file's or a program's bytes as they are."""
    stream = (sys.stderr if to_stderr else sys.stdout).buffer
    unwritten = memoryview(chunk)
    while unwritten:  # an unbuffered stream may take only a part
        unwritten = unwritten[stream.write(unwritten) :]
    stream.flush()


def say(text: str) -> None:
    """Tell the person, and not their script."""
    print(printable(text), file=sys.stderr, flush=True)


def complain(error: Exception | str) -> None:
    """Report what could not be done."""
    say(f"aioyarnmr: {in_flags(str(error))}")


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[int, int], None] | None]:
    """A callback that draws a transfer, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
    ) as bars:
        bar = bars.add_task(one_line(name, 30), total=None)
        yield lambda done, total: bars.update(bar, completed=done, total=total)

"""Runs one map or reduce task."""

from __future__ import annotations

import faulthandler
import gc
import os
import pickle
import sys
from collections.abc import Iterator
from itertools import chain, repeat, starmap
from typing import Any, BinaryIO

from .calls import bind, blame
from .failures import (
    EXIT_EXPLAINED,
    EXIT_FINISHED,
    EXIT_UNFIT,
    BadPairError,
    TaskError,
    describe_failure,
)
from .inputs import InputReader
from .loading import load_roles
from .outputs import write_output
from .records import read_groups
from .shuffle import Shuffler
from .spec import Code, JobSpec, Role
from .task import Reporter, Task

_PIPE_BUFFER = 1 << 16


def main(pickled_spec: bytes) -> None:
    """Runs the task that the command line names, and exits."""
    spec = JobSpec(**pickle.loads(pickled_spec))
    by_value = spec.code_by_value and Code(*spec.code_by_value)
    spec = spec._replace(code=Code(*spec.code), code_by_value=by_value)
    run = {"map": _map, "reduce": _reduce}[sys.argv.pop(1)]
    source, sink = _take_pipes()
    faulthandler.enable()
    task = Task()
    try:
        with Reporter(task):
            roles = load_roles(spec)
            gc.freeze()
            gc.set_threshold(10_000)  # the default walks the gathered values over and over
            run(spec, roles, task, source, sink)
            sink.close()
    except BaseException as error:  # even sys.exit(0) has left input unread
        # Through stdout, which is the log now, so that it follows an unfinished print().
        print(describe_failure(error, spec), end="", file=sys.__stdout__, flush=True)
        is_unfit = isinstance(error, TaskError) and error.kind == "interpreter"
        os._exit(
            EXIT_UNFIT if is_unfit else EXIT_EXPLAINED
        )  # without waiting for the user's threads
    sys.exit(EXIT_FINISHED)


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Moves Hadoop's pipes out of the reach of print(), input() and child processes."""
    source, sink = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    return os.fdopen(source, "rb", _PIPE_BUFFER), os.fdopen(sink, "wb", _PIPE_BUFFER)


def _map(
    spec: JobSpec, roles: dict[str, Role], task: Task, source: BinaryIO, sink: BinaryIO
) -> None:
    records = iter(
        InputReader(source, task, read_as=spec.read_as, decode_errors=spec.decode_errors)
    )
    mapper, combiner = roles.get("mapper"), roles.get("combiner")
    pairs: Iterator[Any]
    if mapper:
        apply = starmap if spec.read_as == "pairs" else map
        pairs = chain.from_iterable(apply(bind(mapper, task), records))
    elif spec.read_as == "pairs":
        pairs = records
    elif spec.read_as == "json":
        pairs = zip(repeat(None), records)
    else:
        pairs = zip(records, repeat(None))
    try:
        if spec.map_only:
            write_output(pairs, sink, spec.write_as)
        else:
            Shuffler(
                sink,
                combiner=combiner and bind(combiner, task),
                combiner_label=combiner.label if combiner else "",
                secondary_sort=spec.secondary_sort,
            ).shuffle(pairs)
    except BadPairError as error:
        raise blame(mapper.label if mapper else "The input", error) from None


def _reduce(
    spec: JobSpec, roles: dict[str, Role], task: Task, source: BinaryIO, sink: BinaryIO
) -> None:
    reducer = roles.get("reducer")
    # With no reducer, a last run of the combiner makes the result the same for any splits.
    groups = read_groups(source, secondary_sort=spec.secondary_sort and reducer is not None)
    last = reducer or roles.get("combiner")
    function = bind(last, task) if last else lambda key, values: zip(repeat(key), values)
    try:
        write_output(chain.from_iterable(starmap(function, groups)), sink, spec.write_as)
    except BadPairError as error:
        author = last or roles.get("mapper")
        raise blame(author.label if author else "The input", error) from None

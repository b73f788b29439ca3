"""Reads the lines of a job's output as pairs. Nothing here unpickles."""

from collections.abc import Iterable, Iterator
from typing import Any

from aioyarnmr.errors import OutputFormatError
from aioyarnmr.python.runtime.failures import excerpt
from aioyarnmr.python.runtime.pairs import parse_pair


def decode_lines(
    lines: Iterable[bytes], output_format: str, separator: str = "\t"
) -> Iterator[tuple[Any, Any]]:
    """Decode lines, given without their endings, that were written as "pairs" or as "text".

    Raises:
        OutputFormatError: A line is not in that format.
    """
    parse = parse_pair if output_format == "pairs" else lambda line: line.partition(separator)[::2]
    for line in lines:
        try:
            yield parse(line.decode())
        except (ValueError, RecursionError) as error:
            raise OutputFormatError(
                f"The output line {excerpt(line)} cannot be read as {output_format}: {error}. "
                "Read the files as they are with cluster.fs."
            ) from error

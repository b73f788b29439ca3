"""The `aioyarnmr` command. Nothing of the library is imported until its words are understood."""

import gc
import os
import signal
import sys

from aioyarnmr.cli.syntax import parse

INTERRUPTED = 128 + signal.SIGINT
CLOSED_PIPE = 141


def main() -> int:
    """Run the command in `sys.argv`, and return its exit code."""
    try:
        try:
            return _run(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        # Or Python would try once more to write what is left, and complain, as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return CLOSED_PIPE
        print(f"aioyarnmr: {error}", file=sys.stderr)
        return 1


def _run(words: list[str]) -> int:
    args = parse(words)
    # Most of a short command's time goes on imports. They leave no garbage to look for, and
    # httpx would load click, rich and pygments for a command line of its own.
    gc.disable()
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    from aioyarnmr.cli.execution import execute

    gc.freeze()
    gc.enable()
    return execute(args)

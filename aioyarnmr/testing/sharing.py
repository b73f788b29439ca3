"""One sandbox for several processes that are not async, such as pytest-xdist's workers."""

import fcntl
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from anyio.from_thread import start_blocking_portal
from filelock import FileLock

from .sandbox import Sandbox


@contextmanager
def shared(meeting_place: Path, options: dict[str, Any]) -> Iterator[Sandbox]:
    """The first process to come starts the sandbox, and closes it once the others have left."""
    link = meeting_place / f"sandbox-{zlib.crc32(repr(options).encode())}"
    # A loop of its own leaves the tests free to use any loops, or none.
    with link.with_suffix(".users").open("w") as users, start_blocking_portal() as portal:
        fcntl.flock(users, fcntl.LOCK_SH)
        with FileLock(link.with_suffix(".starting")):
            if is_first := not link.exists():
                sandbox = Sandbox(**options)
                portal.call(sandbox.start)
                link.unlink(missing_ok=True)  # that of a process which crashed
                link.symlink_to(sandbox.folder)
            else:
                sandbox = portal.call(Sandbox.attach, link)
        yield sandbox
        if is_first:
            fcntl.flock(users, fcntl.LOCK_EX)
            portal.call(sandbox.aclose)

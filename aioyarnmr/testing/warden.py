"""Ends a sandbox's processes and removes its folder, however its owner goes.

The warden is this file run as a program, so it imports only the standard library. Each process of
a sandbox leads a process group and is known by a file: `pids/<name>.<pid>` for ours, and the
NodeManager's own pid files for containers, which leave its group.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path


class Warden:
    """A temporary folder and the process that guards it. Making and closing one both block."""

    def __init__(self, claim: int) -> None:
        """Start the guard, which also keeps the file descriptor `claim` open while it lives."""
        self.folder = Path(tempfile.mkdtemp(prefix="aioyarnmr-sandbox-")).resolve()
        (self.folder / "pids").mkdir()
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, self.folder, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[claim],
            start_new_session=True,  # out of reach of Ctrl-C, and of a kill of the owner's group
        )

    def close(self) -> None:
        self._process.communicate(b"\n")


def guarded(folder: Path, name: str, command: Sequence[str]) -> list[str]:
    """Wrap a command, to be started in a new session, so that it registers before it runs."""
    return ["/bin/sh", "-c", ': > "$0.$$" && exec "$@"', str(folder / "pids" / name), *command]


def records(folder: Path, name: str) -> list[Path]:
    """Return the files of the running processes of this name."""
    return list(folder.glob(f"pids/{name}.*"))


def kill(files: Iterable[Path]) -> None:
    """Kill the process groups that registered as these files, and wait until they are gone."""
    _kill_groups({file: int(file.suffix[1:]) for file in files})


def kill_containers(folder: Path, local_dir: str = "nm-local-dir*") -> None:
    """Kill the containers that a dead NodeManager left, or by default that any did."""
    files = folder.glob(f"data/{local_dir}/nmPrivate/*/*/*.pid")
    _kill_groups({file: int(file.read_text()) for file in files})


def _kill_groups(groups: dict[Path, int]) -> None:
    alive = list(groups.values())
    deadline = time.monotonic() + 5  # a zombie that nobody reaps would be found for ever
    while (alive := [group for group in alive if _signal(group)]) and time.monotonic() < deadline:
        time.sleep(0.02)
    for file in groups:
        file.unlink(missing_ok=True)


def _signal(group: int) -> bool:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
        return True
    return False


def _guard(folder: Path, owner: int) -> None:
    # A fork of the owner would hold the pipe open, so its end alone is not enough to go by.
    while os.getppid() == owner and not select.select([sys.stdin], [], [], 1)[0]:
        pass
    # Once the folder has moved nothing more can register, and so nothing more can start.
    kill(list((folder / "pids").rename(folder / "last-pids").iterdir()))
    kill_containers(folder)
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink():
                child.chmod(0o700)  # the NodeManager makes its cache read-only
    shutil.rmtree(folder)


if __name__ == "__main__":
    _guard(Path(sys.argv[1]), int(sys.argv[2]))

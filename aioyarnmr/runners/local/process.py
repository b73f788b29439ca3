"""Starting a worker, hearing from it, and seeing that it ends."""

import asyncio
import marshal
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from aioyarnmr.runners.local.worker.spec import Report

STOP_SECONDS = 10.0

# In a session of its own, it leaves a Ctrl-C at the terminal to the client.
_MAIN = """\
import os, sys
os.setsid()
sys.path.append(sys.argv[1])
from worker.main import main
main(int(sys.argv[2]))"""
# Isolated and without `site`, it sees neither the user's script nor any installed package.
_COMMAND = (sys.executable, "-I", "-S", "-c", _MAIN, str(Path(__file__).parent))


@dataclass
class WorkerProcess:
    """Not one of asyncio's subprocesses, which can hang if the loop ends while they start."""

    _pid: int
    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter

    @classmethod
    async def start(cls) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours)
            try:
                pid = _spawn(theirs.fileno())
            except OSError:
                writer.close()
                raise
        return cls(pid, reader, writer)

    def send(self, request: tuple[Any, ...]) -> None:
        message = marshal.dumps(request)
        self._writer.write(len(message).to_bytes(4) + message)

    async def listen(self, on_report: Callable[[Report], None]) -> str | None:
        """The `failure` of the task's last report, or `None` if the worker died before that."""
        read = self._reader.readexactly
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                report = Report(*marshal.loads(await read(int.from_bytes(await read(4)))))
                on_report(report)
                if report.failure is not None:
                    return report.failure
        return None

    async def stop(self) -> int:
        """End it and its processes. Returns its exit code, as a shell would give it."""
        try:
            with suppress(TimeoutError, ConnectionError):
                self.send(())
                async with asyncio.timeout(STOP_SECONDS):
                    await self._reader.read()
        finally:
            # A worker that crashed or is stuck has not ended its group itself.
            for kill in (os.killpg, os.kill):
                with suppress(ProcessLookupError, PermissionError):
                    kill(self._pid, signal.SIGKILL)
            self._writer.close()
        try:
            _, status = await asyncio.to_thread(os.waitpid, self._pid, 0)
        except ChildProcessError:  # this program ignores SIGCHLD
            return 1
        code = os.waitstatus_to_exitcode(status)
        return code if code >= 0 else 128 - code


def _spawn(channel: int) -> int:
    """Unlike `fork`, it takes no longer in a large program."""
    stdin_and_stdout = [(os.POSIX_SPAWN_DUP2, channel, fd) for fd in (0, 1)]
    command = [*_COMMAND, str(os.getpid())]
    return os.posix_spawn(command[0], command, os.environ, file_actions=stdin_and_stdout)

"""The tree of errors. Each says what failed, where, and what to do next, and can be pickled."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Callable
from itertools import takewhile
from types import TracebackType
from typing import Any, Self


class Option(str):
    """A keyword or a call that advice names, as Python spells it: `queue=`, `overwrite=True`."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """The keyword without its value, or the whole call."""
        return self if "(" in self else self.partition("=")[0]

    @property
    def value(self) -> str:
        """The value that is advised, without quotes, or `""`."""
        return "" if "(" in self else self.partition("=")[2].strip('["]')


class Advice(str):
    """What to do about an error. It is text, and knows which of its parts are `Option`s.

    Args:
        template: The words. `{queue=}` names an option, and each `{}` takes the next value.
        values: Text that is never read as a template, such as a user's path.
    """

    parts: tuple[str, ...]

    def __new__(cls, template: str = "", *values: object) -> Self:
        parts: list[str] = []
        unused = iter(values)
        for index, piece in enumerate(re.split(r"\{([^{}]*)\}", template)):
            if index % 2 == 0:
                parts.append(piece)
            elif piece:
                parts.append(Option(piece))
            elif isinstance(value := next(unused, ""), Advice):
                parts += value.parts
            else:
                parts.append(value if isinstance(value, Option) else str(value))
        advice = super().__new__(cls, "".join(parts))
        advice.parts = tuple(filter(None, parts))
        return advice

    @property
    def options(self) -> list[Option]:
        """The keywords and calls that it names."""
        return [part for part in self.parts if isinstance(part, Option)]

    def spelt(self, spell: Callable[[Option], str]) -> str:
        """The text with each option spelt another way, such as the command line's."""
        return "".join(spell(part) if isinstance(part, Option) else part for part in self.parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ("{}" * len(self.parts), *self.parts)


class AioYarnMRError(Exception):
    """The root of every error that this package raises. `str()` gives both attributes.

    Attributes:
        problem: What happened.
        advice: What to do about it, or `""`.
    """

    def __init__(self, problem: str = "", advice: str = "") -> None:
        super().__init__(f"{problem} {advice}" if advice else problem)
        self.problem = problem
        self.advice = Advice("{}", advice)

    def reword(self, problem: str, advice: str = "") -> None:
        """Replace what the error says. It is for a layer that knows more than the one below."""
        AioYarnMRError.__init__(self, problem, advice or self.advice)

    def __reduce__(self) -> tuple[Any, ...]:
        # The default calls __init__ with `args` alone, which loses keyword arguments.
        return _restore, (type(self), self.args), self.__dict__

    def _render_traceback_(self) -> Any:
        """For IPython: only the caller's frames, since ours would bury the message."""
        callers = takewhile(
            lambda step: not step[0].f_globals.get("__name__", "").startswith(f"{__package__}."),
            traceback.walk_tb(self.__traceback__),
        )
        shortened = None
        for frame, line in reversed(list(callers)):
            shortened = TracebackType(shortened, frame, frame.f_lasti, line)
        formatter = sys.modules["IPython"].get_ipython().InteractiveTB
        return formatter.structured_traceback(type(self), self, shortened)


def _restore(kind: type[AioYarnMRError], args: tuple[Any, ...]) -> AioYarnMRError:
    error = kind.__new__(kind)
    error.args = args
    return error


class ConfigurationError(AioYarnMRError, ValueError):
    """A site file, a setting or an argument of `Cluster` is missing or wrong."""


class JobDefinitionError(AioYarnMRError, ValueError):
    """A job cannot run as it is defined."""


class JobStateError(AioYarnMRError, RuntimeError):
    """The job is in the wrong state for this call: Java's `IllegalStateException`."""


class UnsupportedError(AioYarnMRError, NotImplementedError):
    """This runner, file system or cluster cannot do what was asked."""


class LimitError(AioYarnMRError, ValueError):
    """The input is past one of the documented limits."""


class ClusterClosedError(AioYarnMRError, RuntimeError):
    """The `Cluster` was closed."""


class SandboxError(AioYarnMRError):
    """The sandbox could not be fetched or started."""


class MissingToolError(SandboxError):
    """The sandbox needs a Java or a Maven that is not installed."""


class RequestError(AioYarnMRError):
    """A call to a Hadoop server failed. It says nothing of how a job is doing."""


class UnreachableError(RequestError, ConnectionError):
    """No address of a service gave an answer in time."""


class AuthenticationError(RequestError):
    """The server does not accept who we say we are."""


class CertificateError(RequestError):
    """The server's TLS certificate is not trusted, or it does not trust ours."""


class RemoteError(RequestError):
    """A server answered with an error.

    Attributes:
        status: The HTTP status.
        exception: The short name of the Java exception, or `""` if the reply named none.
        detail: The server's own words.
    """

    def __init__(
        self, problem: str, advice: str = "", *, status: int, exception: str = "", detail: str = ""
    ) -> None:
        super().__init__(problem, advice)
        self.status = status
        self.exception = exception
        self.detail = detail


class JobNotFoundError(AioYarnMRError, LookupError):
    """No server knows this job or application."""


class TaskNotFoundError(AioYarnMRError, LookupError):
    """The job has no such task or attempt."""


class LogNotFoundError(AioYarnMRError, LookupError):
    """No server has this log: it was never written, or is no longer kept."""


class QueueNotFoundError(AioYarnMRError, LookupError):
    """The scheduler has no queue of this name, or more than one."""


class SubmissionError(AioYarnMRError):
    """YARN refused the job, or would: an unknown queue, too much memory."""


class FileSystemError(AioYarnMRError, OSError):
    """An operation on a file failed."""


class PathNotFoundError(FileSystemError, FileNotFoundError):
    """The path does not exist."""


class PathExistsError(FileSystemError, FileExistsError):
    """The path already exists."""


class PathPermissionError(FileSystemError, PermissionError):
    """The user may not do this to the path."""


class PathIsDirectoryError(FileSystemError, IsADirectoryError):
    """A file was needed and the path is a folder."""


class PathNotDirectoryError(FileSystemError, NotADirectoryError):
    """A folder was needed and the path, or one of its parents, is a file."""


class InvalidPathError(FileSystemError, ValueError):
    """The text is not a path on this file system."""


class OutputFormatError(AioYarnMRError, ValueError):
    """A job's output cannot be read as pairs."""

"""What can serve as a mapper, a combiner or a reducer."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from aioyarnmr.errors import JobDefinitionError


@dataclass(frozen=True, init=False)
class Command:
    """A program that reads lines on stdin and writes `key<TAB>value` lines, under Hadoop Streaming.

    Args:
        command: A bash command line, or a list of arguments that no shell will interpret.
    """

    command: str

    def __init__(self, command: str | Sequence[str]) -> None:
        line = command if isinstance(command, str) else shlex.join(command)
        if not line.strip() or "\0" in line:
            raise JobDefinitionError(f"Command({command!r}) is empty or holds a NUL character.")
        object.__setattr__(self, "command", line)


@dataclass(frozen=True)
class JavaClass:
    """A Java class on the job's classpath.

    Attributes:
        name: Its binary name, such as `org.example.WordCount$Map`.
        api: `"new"` for `org.apache.hadoop.mapreduce`, `"old"` for `org.apache.hadoop.mapred`.
    """

    name: str
    api: Literal["new", "old"] = "new"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w$]+(\.[\w$]+)*", self.name):
            raise JobDefinitionError(f"{self.name!r} is not the name of a Java class.")
        if self.api not in ("new", "old"):
            raise JobDefinitionError(f'api is "new" or "old", not {self.api!r}.')
        if self.name.startswith("org.apache.hadoop.mapred."):
            object.__setattr__(self, "api", "old")


class _TakesTaskByName(Protocol):
    def __call__(self, record: Any, /, *, task: Any) -> object: ...


class _TakesPairAndTaskByName(Protocol):
    def __call__(self, key: Any, value: Any, /, *, task: Any) -> object: ...


# A function takes a record, or a key and its value or values, and after those it may take the task.
Function = (
    Callable[[Any], object]
    | Callable[[Any, Any], object]
    | Callable[[Any, Any, Any], object]
    | _TakesTaskByName
    | _TakesPairAndTaskByName
)
Role = Function | Command | JavaClass


def check_role(name: str, role: object) -> object:
    """`role`, if it can be the job's mapper, combiner or reducer."""
    if isinstance(role, str):
        raise JobDefinitionError(
            f"{name}={role!r} could be a program or a class.",
            f"Write {name}=Command({role!r}) or {name}=JavaClass({role!r}).",
        )
    if not (callable(role) or isinstance(role, Command | JavaClass | None)):
        raise JobDefinitionError(f"{name}: {role!r} is no callable, Command or JavaClass.")
    return role


def role_name(role: Role | None) -> str:
    """A name for `role` that is the same in every run of a program."""
    if isinstance(role, Command):
        return role.command
    if isinstance(role, JavaClass):
        return role.name
    if role is None:
        return ""
    function = getattr(role, "func", role)  # functools.partial
    return str(getattr(function, "__qualname__", type(function).__qualname__))

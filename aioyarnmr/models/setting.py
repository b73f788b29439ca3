"""A typed attribute of a job that is stored in its configuration, as Java's setters do."""

import re
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobDefinitionError
from aioyarnmr.models.roles import JavaClass
from aioyarnmr.models.status import to_priority

T = TypeVar("T")

_REFERENCE = re.compile(r"\$\{[^}$ ]+}")


class _HasConf(Protocol):
    @property
    def conf(self) -> Configuration: ...


def refuse_references(what: str, text: str) -> None:
    """Refuse text that Hadoop would expand: its configuration has no way to escape `${`."""
    if reference := _REFERENCE.search(text):
        raise JobDefinitionError(
            f"{what} {text!r} holds {reference[0]}, which Hadoop would replace with one of its "
            "settings. Write the value out."
        )


class Setting(Generic[T]):
    """Reads as the job's value for a Hadoop key, else as Hadoop's default. `None` unsets it."""

    def __init__(
        self, key: str, read: Callable[[Configuration, str, Any], Any], default: Any = None
    ) -> None:
        self.key = key
        self.default = default
        self._read = read

    def __get__(self, job: _HasConf | None, owner: object = None) -> T:
        # A dataclass takes the class attribute as the default, which marks an omitted keyword.
        value: T = self if job is None else self._read(job.conf, self.key, self.default)  # type: ignore[assignment]
        return value

    def __set__(self, job: _HasConf, value: T | None) -> None:
        if value is None or value == ():
            job.conf.pop(self.key, None)
            return
        job.conf[self.key] = value.name if isinstance(value, JavaClass) else value
        refuse_references(self.key, job.conf.get_raw(self.key) or "")

    def __repr__(self) -> str:
        return repr(self.default)


def text(key: str, default: str | None = None) -> Setting[Any]:
    """A setting that holds text."""
    return Setting(key, Configuration.get, default)


def number(key: str, default: int | None = None) -> Setting[Any]:
    """A setting that holds an integer."""
    return Setting(key, Configuration.get_int, default)


def flag(key: str, default: bool) -> Setting[Any]:
    """A setting that is true or false."""
    return Setting(key, Configuration.get_bool, default)


def words(key: str) -> Setting[Any]:
    """A setting that holds a list, written with commas."""
    return Setting(key, lambda conf, key, _: tuple(conf.get_trimmed_strings(key)), ())


def rank(key: str) -> Setting[Any]:
    """A setting that holds a priority, as a name or a number."""
    return Setting(key, lambda conf, key, _: to_priority(conf[key]) if key in conf else None)

"""Pickles a job's functions with cloudpickle, and notes what else they need on the node."""

import functools
import inspect
import io
import linecache
import marshal
import sys
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from aioyarnmr.errors import Advice, JobDefinitionError, LimitError
from aioyarnmr.python.modules import imports_of, own_modules
from aioyarnmr.python.runtime.spec import Code, Role
from aioyarnmr.python.runtime.stand_in import cache_function

MAX_PICKLE_BYTES = 256 << 20
_MAX_SPARE_BYTES = 1 << 20
_CACHED_FUNCTION = type(functools.cache(len))
_registry_lock = threading.Lock()  # cloudpickle's list of modules to pickle by value is global


def pickle_roles(roles: Mapping[str, Role]) -> tuple[Code, Code | None, set[str], set[str]]:
    """The roles; the same with the user's modules taken apart; the modules that they use; and
    those that their values come from."""
    with _registry_lock:
        pickler = _Pickler(MAX_PICKLE_BYTES)
        try:
            code = pickler.pickle(roles)
        except LimitError:
            raise
        except Exception as error:
            raise JobDefinitionError(
                f"{_culprit(roles.values())} cannot be sent to the nodes: {error}.",
                "Make such things inside the task, with task.once(), and capture only plain data.",
            ) from error
        spare = _pickle_by_value(roles, own_modules(pickler.modules))
    return code, spare, pickler.modules, pickler.sources


def _pickle_by_value(roles: Mapping[str, Role], modules: list[str]) -> Code | None:
    loaded = set(modules) & set(sys.modules) - cloudpickle.list_registry_pickle_by_value()
    if not loaded:
        return None
    # It is only a spare: a module's globals may well be large, or not pickle at all.
    with suppress(Exception), ExitStack() as registrations:
        for name in loaded:
            cloudpickle.register_pickle_by_value(sys.modules[name])
            registrations.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return _Pickler(_MAX_SPARE_BYTES).pickle(roles)
    return None


def _culprit(roles: Iterable[Role]) -> str:
    for role in roles:
        if not _pickles(role.function):
            with suppress(TypeError, ValueError):
                used = inspect.getclosurevars(role.function)
                for name, value in {**used.globals, **used.nonlocals}.items():
                    if not _pickles(value):
                        return f"{role.label} uses {name!r}, which"
            return role.label
    return "The job's functions"


def _pickles(value: object) -> bool:
    with suppress(Exception):
        _Pickler(MAX_PICKLE_BYTES).dump(value)
        return True
    return False


class _BoundedFile(io.BytesIO):
    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > self._limit:
            raise LimitError(
                f"The job's functions capture more than {self._limit >> 20} MB of data.",
                Advice("Send it in {files=}, and load it in the task with task.once()."),
            )
        return super().write(data)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, limit: int) -> None:
        self._file = _BoundedFile(limit)
        super().__init__(self._file, protocol=5)
        self.modules: set[str] = set()
        self.sources: set[str] = set()
        self._by_value: list[type | FunctionType] = []
        self._bytecode_of: list[str] = []
        self._lines: dict[str, dict[int, str]] = {}

    def pickle(self, roles: Mapping[str, Role]) -> Code:
        # The list fills while the roles are pickled, and is pickled after them.
        self.dump(({name: tuple(role) for name, role in roles.items()}, self._by_value))
        return Code(self._file.getvalue(), self._bytecode_of, self._lines)

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, CodeType):
            self._note_source(item)
            return marshal.loads, (marshal.dumps(item),)  # cloudpickle drops the file's name
        if isinstance(item, ModuleType) and sys.modules.get(item.__name__) is item:
            self.modules.add(item.__name__)
            return import_module, (item.__name__,)
        if type(item).__module__.startswith("aioyarnmr."):
            raise TypeError(f"a {type(item).__name__} works only on the client")
        if isinstance(item, _CACHED_FUNCTION) and _has_no_module(item):
            # Left alone, it is pickled as a name that the node cannot look up.
            return cache_function, (item.__wrapped__, item.cache_parameters())
        if not (callable(item) and hasattr(item, "__name__")):  # those travel as their names
            self.sources.update(kind.__module__ for kind in type(item).__mro__)
        reduced = super().reducer_override(item)
        if reduced is NotImplemented:
            if callable(item) and isinstance(module := getattr(item, "__module__", None), str):
                self.modules.add(module)
        elif isinstance(item, FunctionType):
            if item.__module__ == "__main__" and item.__qualname__.isidentifier():
                self._by_value.append(item)  # a multiprocessing pool pickles it by name
            self._bytecode_of.append(item.__qualname__)
            self.modules.update(imports_of(item.__code__, item.__globals__.get("__package__")))
        elif isinstance(item, type) and item.__module__ != "builtins":
            self._by_value.append(item)
        return reduced

    def _note_source(self, code: CodeType) -> None:
        """Keeps the function's own lines only: the rest of a script may hold a password."""
        last = max((line or 0 for _, _, line in code.co_lines()), default=0)
        lines = self._lines.setdefault(code.co_filename, {})
        for number in range(code.co_firstlineno, last + 1):
            lines[number] = linecache.getline(code.co_filename, number) or "\n"
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._note_source(constant)


def _has_no_module(function: Any) -> bool:
    by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    return function.__module__ in by_value or "<" in function.__qualname__

"""What the client's pickles call to make the things whose insides differ between Pythons.

Each class is made as a skeleton, with the methods that this Python generates. Its own come after.
"""

from __future__ import annotations

import sys
import typing
from collections import namedtuple
from enum import Enum
from functools import lru_cache, partial, singledispatch, update_wrapper
from types import new_class
from typing import Any, Callable


def module(name: str) -> Any:
    __import__(name)  # unlike import_module, it leaves none of its frames in a traceback
    return sys.modules[name]


def find(home: str, name: str) -> Any:
    return getattr(module(home), name)


def subscript(origin: Any, arguments: tuple[Any, ...]) -> Any:
    """`list[int]`, or plain `list` on a Python that cannot say more."""
    try:
        return origin[arguments]
    except TypeError:
        return origin


def cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def dispatching(registry: dict[type, Callable[..., Any]]) -> Any:
    function = singledispatch(registry[object])
    for kind, implementation in registry.items():
        function.register(kind, implementation)
    return function


def named_tuple(name: str, fields: tuple[str, ...], defaults: tuple[Any, ...]) -> type:
    return namedtuple(name, fields, defaults=defaults, rename=True)


def typed_dict(name: str) -> Any:
    return typing.cast(Any, typing.TypedDict)(name, {})


def str_enum() -> Any:
    """`enum.StrEnum`, which came with Python 3.11."""
    methods = {"__str__": str.__str__, "__format__": str.__format__}
    own = skeleton(type(Enum), "StrEnum", (str, Enum), methods)
    return getattr(sys.modules["enum"], "StrEnum", own)


def skeleton(metaclass: type, name: str, bases: tuple[Any, ...], body: dict[str, Any]) -> Any:
    def fill(namespace: dict[str, Any]) -> None:
        for key, value in {"__module__": "__main__", **body}.items():
            namespace[key] = value  # an enum's namespace overlooks update()

    return new_class(name, bases, {"metaclass": metaclass}, fill)


def enumeration(
    metaclass: type,
    name: str,
    bases: tuple[Any, ...],
    members: dict[str, tuple[Any, Any, dict[str, Any]]],
    data_type: Any,
) -> Any:
    """Each member is its value, its data, and the attributes that the enum's methods gave it.

    There is a `data_type`, such as `int`, only if the enum's `__new__` made members of it.
    """

    def make(cls: type, value: object, data: tuple[Any, ...]) -> Any:
        member = data_type.__new__(cls, *data)
        member._value_ = value
        return member

    body = {key: member[:2] if data_type else member[0] for key, member in members.items()}
    made = skeleton(metaclass, name, bases, {"__new__": make, **body} if data_type else body)
    for key, (_, _, attributes) in members.items():
        vars(made[key]).update(attributes)
    return made


def data_class(
    metaclass: type,
    name: str,
    bases: tuple[Any, ...],
    options: dict[str, bool],
    fields: dict[str, dict[str, Any]],
    has_post_init: bool,
) -> Any:
    """Each field is the arguments of `dataclasses.field`, with its `type` and `is_init_only`."""
    import dataclasses

    positional = [key for key, each in fields.items() if each["init"] and not each["kw_only"]]
    lacks_keywords = sys.version_info < (3, 10) and any(f["kw_only"] for f in fields.values())
    body: dict[str, Any] = {"__annotations__": {}}
    for key, field in fields.items():
        kind, is_init_only = field.pop("type"), field.pop("is_init_only")
        if sys.version_info < (3, 10):
            del field["kw_only"]
        # Defaults allow the fields in any order. Those that are needed still cannot be left out.
        if lacks_keywords and field["init"] and not {"default", "default_factory"} & set(field):
            field.update(
                {"default": None}
                if is_init_only
                else {"default_factory": partial(_missing, name, key)}
            )
        body["__annotations__"][key] = dataclasses.InitVar if is_init_only else kind
        body[key] = dataclasses.field(**field)
    made = skeleton(metaclass, name, bases, body)
    if has_post_init:  # `__init__` calls it only if it is there by now
        made.__post_init__ = None
    dataclasses.dataclass(made, **options)
    if has_post_init:
        del made.__post_init__
    if lacks_keywords and options["init"]:
        made.__init__ = _taking(positional, made.__init__)
    return made


def get_fields(self: Any) -> list[Any]:
    from dataclasses import fields

    return [getattr(self, field.name) for field in fields(self)]


def set_fields(self: Any, values: list[Any]) -> None:
    from dataclasses import fields

    for field, value in zip(fields(self), values):
        object.__setattr__(self, field.name, value)


def _missing(name: str, argument: str) -> None:
    raise TypeError(f"{name}() is missing the argument {argument!r}")


def _taking(positional: list[str], initialise: Callable[..., None]) -> Callable[..., None]:
    def by_keyword(self: object, /, *arguments: object, **keywords: object) -> None:
        if len(arguments) > len(positional):
            raise TypeError(f"{type(self).__name__}() takes {len(positional)} positional arguments")
        initialise(self, **dict(zip(positional, arguments)), **keywords)

    return update_wrapper(by_keyword, initialise)

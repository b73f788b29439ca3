"""Stands in for `aioyarnmr`, which nodes lack, so that a user's module may import it."""

from __future__ import annotations

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .task import Task

_RUNTIME = "aioyarnmr.python.runtime."


class _ClientOnlyType(type):
    def __getattr__(cls, name: str) -> Any:
        return _stand_in(name)  # such as JobPriority.HIGH in a default argument


class _ClientOnly(metaclass=_ClientOnlyType):
    """It can be named in annotations, and made at the top of a module, but not used."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"{type(self).__name__}.{name} works only on the client: of aioyarnmr, "
            "a task can use Task alone"
        )


def _stand_in(name: str) -> type:
    if name.startswith("_"):
        raise AttributeError(name)
    return _ClientOnlyType(name, (_ClientOnly,), {})


class _Importer:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "aioyarnmr":
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__.startswith(_RUNTIME):  # the client's pickles call these by its name
            real = import_module(f"{__package__}.{module.__name__[len(_RUNTIME) :]}")
            vars(module).update(__getattr__=partial(getattr, real))
        else:
            vars(module).update(__getattr__=_stand_in, Task=Task)


def install_stand_in() -> None:
    sys.meta_path.insert(0, _Importer())

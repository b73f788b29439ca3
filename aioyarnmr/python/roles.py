"""Checks that a callable can be a mapper, combiner or reducer, and learns how to call it."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from aioyarnmr.errors import JobDefinitionError
from aioyarnmr.python.runtime.spec import Role


def describe_role(name: str, function: Callable[..., Any], read_as: str) -> Role:
    """Refuses here what would otherwise fail in every task."""
    label = f"The {name} {_name_of(function)}"
    forms = (function, type(function).__call__)
    if any(inspect.iscoroutinefunction(f) or inspect.isasyncgenfunction(f) for f in forms):
        raise JobDefinitionError(f"{label} is async, but tasks run no event loop. Use a plain def.")
    if name != "mapper":
        arguments = ["key", "values"]
    else:
        arguments = {"pairs": ["key", "value"], "json": ["record"]}.get(read_as, ["line"])
    is_generator = any(map(inspect.isgeneratorfunction, forms))
    return Role(function, label, _takes_task(function, label, arguments), is_generator)


def _name_of(function: Callable[..., Any]) -> str:
    while isinstance(function, partial):
        function = function.func
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    return name.rpartition("<locals>.")[2]


def _takes_task(function: Callable[..., Any], label: str, arguments: list[str]) -> bool:
    try:
        # A decorator may change the arguments, so only the outermost signature can refuse them.
        outer = inspect.signature(function, follow_wrapped=False)
        inner = inspect.signature(function)
    except ValueError:  # some builtins have none
        return False
    parameters = outer.parameters if "task" in outer.parameters else inner.parameters
    task = parameters.get("task")
    takes_task = (
        task is not None
        and (task.default is task.empty or task.default is None)
        and (task.kind is task.KEYWORD_ONLY or "task" not in list(parameters)[: len(arguments)])
    )
    try:
        outer.bind(*arguments, **({"task": None} if takes_task else {}))
    except TypeError:
        wanted = ", ".join(arguments)
        hint = " What a mapper is given depends on read_as." if "values" not in arguments else ""
        raise JobDefinitionError(
            f"{label} takes ({', '.join(outer.parameters)}), but must take ({wanted}) "
            f"or ({wanted}, task).{hint}"
        ) from None
    return takes_task

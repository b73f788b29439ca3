"""Calls the user's functions, and checks that they give pairs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Callable

from .failures import BadPairError, TaskError, excerpt, type_name
from .spec import Role


def bind(role: Role, task: object) -> Callable[..., Iterable[Any]]:
    """The role's function, given its task, and sure to return something to loop over."""
    function = partial(role.function, task=task) if role.takes_task else role.function
    if role.is_generator:
        return function

    # A generator, so that a StopIteration in the function is an error, not the end of the input.
    def call(*arguments: object) -> Iterator[Any]:
        result = function(*arguments)
        yield from result if type(result) is list else pairs_in(result, role.label)

    return call


def pairs_in(result: Any, label: str) -> Iterable[Any]:
    """What a function returned, as something to loop over."""
    if result is None:
        return ()
    # `return key, value` would pass for two pairs whenever both have two items.
    is_one_pair = isinstance(result, tuple) and len(result) == 2
    if is_one_pair or isinstance(result, (str, bytes, Mapping)) or not isinstance(result, Iterable):
        raise TaskError(
            f"{label} returned {excerpt(result)}, of type {type_name(result)}. "
            "It must yield (key, value) pairs, or return a list of them."
        )
    return result


def as_pair(item: object) -> tuple[Any, Any]:
    """The slow path for all but a tuple of two: a string of two letters would unpack too."""
    if isinstance(item, (tuple, list)) and len(item) == 2:
        return item[0], item[1]
    raise BadPairError(f"{excerpt(item)}, which is not a (key, value) pair")


def blame(label: str, error: BadPairError) -> TaskError:
    return TaskError(f"{label} yielded {error}.")

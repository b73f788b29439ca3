"""A throw-away real Hadoop for tests, and its pytest fixture."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .sandbox import Sandbox

__all__ = ["Sandbox"]


def __getattr__(name: str) -> object:
    # Every pytest run imports this package for its plugin, and most never need a sandbox.
    if name != "Sandbox":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .sandbox import Sandbox

    return Sandbox

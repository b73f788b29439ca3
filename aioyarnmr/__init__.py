"""Hadoop's MapReduce `Job` API for async Python, with no JVM on the client."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aioyarnmr._public import *  # noqa: F403
else:
    # Loaded on first use, so that `aioyarnmr --help` and the pytest plugin do not pay for it.
    def __getattr__(name: str) -> object:
        public = import_module("aioyarnmr._public")
        if name != "__all__" and name not in public.__all__:
            raise AttributeError(f"module 'aioyarnmr' has no attribute {name!r}")
        return globals().setdefault(name, getattr(public, name))

    def __dir__() -> list[str]:
        return __getattr__("__all__")

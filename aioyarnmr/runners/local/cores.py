"""The cores of this machine, which all local jobs share."""

import asyncio
import os
from weakref import WeakValueDictionary

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_in_use: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()


def shared_cores() -> asyncio.Semaphore:
    """A task holds one while it runs. Every `Cluster` in an event loop is given the same."""
    return _in_use.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(CORES))

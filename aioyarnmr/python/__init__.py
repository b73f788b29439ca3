"""Python callables as Hadoop tasks: packing them on the client, and running them on nodes."""

from aioyarnmr.python.packing import PackedTasks, pack
from aioyarnmr.python.runtime.task import Task

__all__ = ["PackedTasks", "Task", "pack"]

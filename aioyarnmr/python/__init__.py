"""Python callables as Hadoop tasks: packing them, running them on nodes, reading their output."""

from aioyarnmr.python.packing import PackedTasks, pack
from aioyarnmr.python.results import decode_lines
from aioyarnmr.python.runtime.task import Task

__all__ = ["PackedTasks", "Task", "decode_lines", "pack"]

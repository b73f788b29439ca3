"""The display names of Hadoop's own counters, which its REST replies leave out."""

_PACKAGE = "org.apache.hadoop.mapreduce."
_FILE_SYSTEMS = f"{_PACKAGE}FileSystemCounter"
_TASK = {
    "SPLIT_RAW_BYTES": "Input split bytes",
    "SPILLED_RECORDS": "Spilled Records",
    "SHUFFLED_MAPS": "Shuffled Maps",
    "FAILED_SHUFFLE": "Failed Shuffles",
    "MERGED_MAP_OUTPUTS": "Merged Map outputs",
    "GC_TIME_MILLIS": "GC time elapsed (ms)",
    "COMMITTED_HEAP_BYTES": "Total committed heap usage (bytes)",
    "CPU_MILLISECONDS": "CPU time spent (ms)",
    "PHYSICAL_MEMORY_BYTES": "Physical memory (bytes) snapshot",
    "VIRTUAL_MEMORY_BYTES": "Virtual memory (bytes) snapshot",
    "MAP_PHYSICAL_MEMORY_BYTES_MAX": "Peak Map Physical memory (bytes)",
    "MAP_VIRTUAL_MEMORY_BYTES_MAX": "Peak Map Virtual memory (bytes)",
    "REDUCE_PHYSICAL_MEMORY_BYTES_MAX": "Peak Reduce Physical memory (bytes)",
    "REDUCE_VIRTUAL_MEMORY_BYTES_MAX": "Peak Reduce Virtual memory (bytes)",
}
_JOB = {
    "OTHER_LOCAL_MAPS": "Other local map tasks",
    "DATA_LOCAL_MAPS": "Data-local map tasks",
    "RACK_LOCAL_MAPS": "Rack-local map tasks",
    "TASKS_REQ_PREEMPT": "Tasks that have been asked to preempt",
    "CHECKPOINTS": "Number of checkpoints reported",
    "CHECKPOINT_BYTES": "Total amount of bytes in checkpoints",
    "CHECKPOINT_TIME": "Total time spent checkpointing (ms)",
} | {
    f"{name}_{phase.upper()}S": shown.format(phase)
    for phase in ("map", "reduce")
    for name, shown in {
        "NUM_FAILED": "Failed {} tasks",
        "NUM_KILLED": "Killed {} tasks",
        "TOTAL_LAUNCHED": "Launched {} tasks",
        "SLOTS_MILLIS": "Total time spent by all {}s in occupied slots (ms)",
        "FALLOW_SLOTS_MILLIS": "Total time spent by all {}s waiting after reserving slots (ms)",
        "MILLIS": "Total time spent by all {} tasks (ms)",
        "MB_MILLIS": "Total megabyte-milliseconds taken by all {} tasks",
        "VCORES_MILLIS": "Total vcore-milliseconds taken by all {} tasks",
    }.items()
}
_FILE_SYSTEM = {
    "BYTES_READ": "Number of bytes read",
    "BYTES_WRITTEN": "Number of bytes written",
    "READ_OPS": "Number of read operations",
    "LARGE_READ_OPS": "Number of large read operations",
    "WRITE_OPS": "Number of write operations",
    "BYTES_READ_EC": "Number of bytes read erasure-coded",
}
_GROUPS = {
    _FILE_SYSTEMS: ("File System Counters", _FILE_SYSTEM),
    f"{_PACKAGE}JobCounter": ("Job Counters", _JOB),
    f"{_PACKAGE}TaskCounter": ("Map-Reduce Framework", _TASK),
    f"{_PACKAGE}lib.input.FileInputFormatCounter": (
        "File Input Format Counters",
        {"BYTES_READ": "Bytes Read"},
    ),
    f"{_PACKAGE}lib.output.FileOutputFormatCounter": (
        "File Output Format Counters",
        {"BYTES_WRITTEN": "Bytes Written"},
    ),
}


def group_display_name(group: str) -> str:
    """What Hadoop prints for a group."""
    return _GROUPS[group][0] if group in _GROUPS else group


def counter_display_name(group: str, name: str) -> str:
    """What Hadoop prints for a counter."""
    names = _GROUPS[group][1] if group in _GROUPS else {}
    if names is _FILE_SYSTEM:
        scheme, _, operation = name.partition("_")
        return f"{scheme}: {names.get(operation, operation)}"
    if names is _TASK and name not in names:
        return name.replace("_", " ").capitalize()
    return names.get(name, name)

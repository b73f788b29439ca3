"""Settings that spare a job Hadoop's waiting. None replaces a value that somebody set."""

from aioyarnmr.conf import Configuration

AM = "yarn.app.mapreduce.am"
# Hadoop 3.3 and 3.4 need the second on Java 17; Java 8 refuses it without the first.
ADD_OPENS = "-XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.lang=ALL-UNNAMED"

SMALL_INPUT = 16 * 2**20
# Python sends its pairs in batches, so up to this size its JVMs spend most of their time starting.
MODEST_PYTHON_INPUT = 128 * 2**20
BUSY_JOBS = 20
# For a JVM that runs only Hadoop's own classes. The last flag is diagnostic since Java 13.
LEAN_JVM = (
    "-XX:+UseSerialGC -XX:+IgnoreUnrecognizedVMOptions "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
QUICK_START = f"{LEAN_JVM} -XX:TieredStopAtLevel=1"

_SWITCH = "aioyarnmr.tuning"
_CLOSE = "dfs.client.block.write.locateFollowingBlock"
_HEARTBEAT = "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms"
_UBER = "mapreduce.job.ubertask.enable"
_AM_OPTIONS = "yarn.app.mapreduce.am.command-opts"
_TASK_OPTIONS = (
    "mapreduce.map.java.opts",
    "mapreduce.reduce.java.opts",
    "mapred.child.java.opts",
    "mapreduce.admin.map.child.java.opts",
    "mapreduce.admin.reduce.child.java.opts",
)
# A task inside the ApplicationMaster has one attempt, and no container or JVM of its own.
_IGNORED_IN_UBER_MODE = (
    *_TASK_OPTIONS,
    *(
        f"mapreduce.{phase}.{setting}"
        for phase in ("map", "reduce")
        for setting in ("maxattempts", "memory.mb", "cpu.vcores", "node-label-expression")
    ),
    "mapreduce.job.node-label-expression",
    "mapreduce.task.profile",
    "mapreduce.task.timeout",
)


def tune(
    conf: Configuration,
    *,
    input_bytes: int,
    maps: int,
    only_pipes: bool,
    is_python: bool,
    running_jobs: int,
) -> None:
    """Apply what suits this job. `only_pipes` says that its JVMs run none of a user's Java."""
    close_files_sooner(conf)
    largest = MODEST_PYTHON_INPUT if is_python else SMALL_INPUT
    if input_bytes > largest or not conf.get_bool(_SWITCH, True):
        return
    if running_jobs < BUSY_JOBS:
        conf.setdefault(_HEARTBEAT, 100)
    if input_bytes <= SMALL_INPUT and maps <= 1 and conf.get_int("mapreduce.job.reduces", 1) <= 1:
        _set_together(conf, {_UBER: "true"}, unless=(*_IGNORED_IN_UBER_MODE, *_task_env(conf)))
    if only_pipes:
        # In uber mode the piped process shares the ApplicationMaster's container.
        heap = "-Xmx512m" if conf.get_bool(_UBER, False) else "-Xmx1024m"
        _set_together(
            conf,
            {_AM_OPTIONS: f"{heap} {QUICK_START}"},
            unless=("yarn.app.mapreduce.am.admin-command-opts", "mapreduce.task.io.sort.mb"),
        )
        # Millions of distinct keys are sorted a sixth sooner with the optimising compiler.
        flags = QUICK_START if input_bytes <= SMALL_INPUT else LEAN_JVM
        _set_together(conf, dict.fromkeys(_TASK_OPTIONS[:2], flags), unless=_TASK_OPTIONS)


def close_files_sooner(conf: Configuration) -> None:
    """Closing a file often sleeps 400 ms. These delays add up to 20 s, and Hadoop's own to 12 s."""
    if conf.get_bool(_SWITCH, True):
        _set_together(conf, {f"{_CLOSE}.initial.delay.ms": "5", f"{_CLOSE}.retries": "12"})


def leave_room_for_python(conf: Configuration) -> None:
    """Shrink the task JVM's heap from 80% of its container, as far as its sort buffer allows."""
    sizes = [conf.get_int(f"mapreduce.{phase}.memory.mb", -1) for phase in ("map", "reduce")]
    smallest = min(size if size > 0 else 1024 for size in sizes)
    needed = 2 * conf.get_int("mapreduce.task.io.sort.mb", 100) + 100
    conf.setdefault("mapreduce.job.heap.memory-mb.ratio", min(max(needed / smallest, 0.4), 0.8))


def _task_env(conf: Configuration) -> list[str]:
    """Variables that tasks are given and the ApplicationMaster is not."""
    master = "yarn.app.mapreduce.am.env"
    return [
        key
        for tasks in ("mapreduce.map.env", "mapreduce.reduce.env", "mapred.child.env")
        for key in conf
        if key.startswith(tasks) and conf[key] != conf.get(master + key.removeprefix(tasks))
    ]


def _set_together(
    conf: Configuration, values: dict[str, str], unless: tuple[str, ...] = ()
) -> None:
    if not any(key in conf for key in (*values, *unless)):
        conf.update(values)

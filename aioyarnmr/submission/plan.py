"""Every check of a job against the file system, made before anything is written."""

import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobDefinitionError
from aioyarnmr.hdfs import FileSystem, escape_glob
from aioyarnmr.hdfs.paths import is_within
from aioyarnmr.models.files import FileStatus
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.setting import refuse_references
from aioyarnmr.submission.cache import DistributedCache, Found
from aioyarnmr.submission.java_classes import writes_files
from aioyarnmr.submission.job_conf import INPUTS, ConfiguredJob
from aioyarnmr.submission.output import OUTPUT, check_output
from aioyarnmr.submission.splits import Split, compute_splits, list_inputs

PYTHON_SPLIT = 64 * 2**20
# Set by a runner whose tasks start so quickly that each core is worth a map, if it gets this much.
CORES_KEY = "aioyarnmr.cores"
SHARE_OF_A_CORE = 2 * 2**20

_WORKING_DIR = "mapreduce.job.working.dir"
_ABSOLUTE = re.compile(r"([a-zA-Z][\w+.-]*:)?/")


@dataclass(frozen=True)
class Plan:
    """What was found. `replaces` is the inode of an output that is to be overwritten."""

    splits: list[Split]
    cache: list[Found]
    replaces: int | None


async def resolve_paths(fs: FileSystem, job: ConfiguredJob) -> None:
    """Make the job's working directory, inputs and output absolute."""
    conf = job.conf
    base = await fs.resolve(conf.get(_WORKING_DIR, "."))
    refuse_references("The working directory", base)
    conf["fs.defaultFS"] = await fs.qualify("/")
    conf[_WORKING_DIR] = await fs.qualify(base)
    job.inputs = [
        await fs.resolve(each if _ABSOLUTE.match(each) else f"{escape_glob(base)}/{each}")
        for each in job.inputs
    ]
    conf[INPUTS] = ",".join(re.sub(r"[,\\]", r"\\\g<0>", each) for each in job.inputs)
    if output := conf.get(OUTPUT):
        conf[OUTPUT] = await fs.resolve(output if _ABSOLUTE.match(output) else f"{base}/{output}")
    elif writes_files(conf):
        raise JobDefinitionError("The job has no output. Give it output=<a new folder>.")


async def make_plan(
    fs: FileSystem,
    cache: DistributedCache,
    job: ConfiguredJob,
    staging_root: str,
    has_ended: Callable[[JobID], Awaitable[bool]],
) -> Plan:
    """Check the output, find the inputs and the cache files, and cut the splits."""
    conf, output = job.conf, job.conf.get(OUTPUT)
    replaces = None
    if output:
        overwrite = job.definition.overwrite
        replaces = await check_output(fs, output, overwrite=overwrite, has_ended=has_ended)
    found = await cache.find(job.cache, conf)
    if job.is_launcher:
        return Plan([], found, replaces)
    files = await list_inputs(fs, job.inputs, conf)
    if output and replaces is not None:
        needed = [*job.inputs, *(file.path for file in files), *cache.paths_in_use(found)]
        _check_replaceable(output, [*needed, staging_root, await fs.resolve(".")])
    if job.is_python:
        _size_python_splits(conf, files)
    splits = await compute_splits(fs, files, conf)
    conf["mapreduce.input.fileinputformat.numinputfiles"] = len(files)
    conf["mapreduce.job.maps"] = len(splits)
    return Plan(splits, found, replaces)


def _check_replaceable(output: str, needed: list[str]) -> None:
    if held := next((path for path in needed if is_within(path, output)), None):
        raise JobDefinitionError(
            f"The output {output} is not overwritten, because it holds {held}, which the job "
            "reads or works in. Choose another output."
        )


def _size_python_splits(conf: Configuration, files: list[FileStatus]) -> None:
    """Streaming's API cuts even a small file in two, unless it is told how many maps to aim at."""
    largest = conf.get_long_bytes("mapreduce.input.fileinputformat.split.maxsize", PYTHON_SPLIT)
    total = sum(file.length for file in files)
    busy_cores = min(conf.get_int(CORES_KEY, 1), total // SHARE_OF_A_CORE)
    maps = max(math.ceil(total / (largest or PYTHON_SPLIT)), busy_cores, 1)
    conf.setdefault("mapreduce.job.maps", maps)

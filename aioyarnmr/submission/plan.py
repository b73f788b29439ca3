"""Every check of a job against the file system, made before anything is written."""

import math
import re
from dataclasses import dataclass

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import Advice, JobDefinitionError
from aioyarnmr.hdfs import FileSystem, escape_glob
from aioyarnmr.models.files import FileStatus
from aioyarnmr.models.setting import refuse_references
from aioyarnmr.runners.output import OUTPUT
from aioyarnmr.runners.protocol import Runner
from aioyarnmr.submission.cache import DistributedCache, Found
from aioyarnmr.submission.conflicts import Conflicts
from aioyarnmr.submission.java_classes import writes_files
from aioyarnmr.submission.job_conf import INPUTS, ConfiguredJob
from aioyarnmr.submission.splits import Split, compute_splits, list_inputs

PYTHON_SPLIT = 64 * 2**20
# Where tasks start so quickly that each core is worth a map, a core gets at least this much.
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
        named = await fs.resolve(output if _ABSOLUTE.match(output) else f"{base}/{output}")
        [conf[OUTPUT]] = await fs.real_paths([named])
    elif writes_files(conf):
        raise JobDefinitionError(
            "The job has no output.", Advice("Give it a new folder as {output=}.")
        )


async def make_plan(
    fs: FileSystem, runner: Runner, cache: DistributedCache, job: ConfiguredJob, staging_root: str
) -> Plan:
    """Check the output, find the inputs and the cache files, and cut the splits."""
    conf, output, conflicts = job.conf, job.conf.get(OUTPUT), Conflicts(fs, runner)
    replaces = None
    if output:
        replaces = await conflicts.check_output(output, overwrite=job.definition.overwrite)
    found = await cache.find(job.cache, conf)
    if job.is_launcher:
        return Plan([], found, replaces)
    files = await _find_inputs(fs, conflicts, job)
    if output and replaces is not None:
        needed = [*job.inputs, *(file.path for file in files), *await cache.paths_in_use(found)]
        await conflicts.check_replaceable(output, [*needed, staging_root, await fs.resolve(".")])
    if job.is_python:
        _size_python_splits(conf, files, await runner.count_cores())
    splits = await compute_splits(fs, files, conf)
    conf["mapreduce.input.fileinputformat.numinputfiles"] = len(files)
    conf["mapreduce.job.maps"] = len(splits)
    return Plan(splits, found, replaces)


async def _find_inputs(
    fs: FileSystem, conflicts: Conflicts, job: ConfiguredJob
) -> list[FileStatus]:
    hidden: list[FileStatus] = []
    try:
        files = await list_inputs(fs, job.inputs, job.conf, hidden)
    except FileNotFoundError:  # the reason may be a job that has yet to write it
        if not await conflicts.check_inputs(job.inputs, hidden):
            raise
    else:
        folders_and_globs = set(job.inputs) - {file.path for file in files}
        if not await conflicts.check_inputs(folders_and_globs, hidden):
            return files
    return await list_inputs(fs, job.inputs, job.conf)  # a clean-up may have changed them


def _size_python_splits(conf: Configuration, files: list[FileStatus], cores: int) -> None:
    """Streaming's API cuts even a small file in two, unless it is told how many maps to aim at."""
    largest = conf.get_long_bytes("mapreduce.input.fileinputformat.split.maxsize", PYTHON_SPLIT)
    total = sum(file.length for file in files)
    busy_cores = min(cores, total // SHARE_OF_A_CORE)
    maps = max(math.ceil(total / (largest or PYTHON_SPLIT)), busy_cores, 1)
    if not conf.is_chosen("mapreduce.job.maps"):
        conf["mapreduce.job.maps"] = maps

"""Python jobs in the surroundings that only a real cluster, or a real kernel, can give."""

import asyncio
import os
import sys
import tarfile
import time
import venv

import pytest
from jupyter_client.manager import run_kernel

from aioyarnmr import Job

CELLS = [
    """
from dataclasses import dataclass
from aioyarnmr import Cluster, Job, JobFailedError, Task

cluster = Cluster({url!r}, user={user!r})

@dataclass
class Seen:
    times: int

def words(line: str, task: Task):
    print("only for the log")
    for word in line.split():
        yield word, Seen(1)
""",
    """
job = Job(cluster, inputs=[{folder!r} + "/in.txt"], output={folder!r} + "/out", mapper=words,
          reducer=lambda word, seen: [(word, sum(each.times for each in seen))])
await job.run()
print([pair async for pair in job.results()])
""",
    """
def careless(line):
    yield line, 1 / 0

try:
    await Job(cluster, inputs=job.inputs, output={folder!r} + "/bad", mapper=careless).run()
except JobFailedError as error:
    print(error)
await cluster.aclose()
""",
]


@pytest.fixture
async def paths(cluster, folder):
    await cluster.fs.write_bytes(f"{folder}/in.txt", b"a b a\n")
    return {"inputs": [f"{folder}/in.txt"], "output": f"{folder}/out"}


def run_cells(cells, folder):
    printed = []

    def collect(message):
        assert message["msg_type"] != "error", "\n".join(message["content"]["traceback"])
        printed[-1] += message["content"].get("text", "")

    with run_kernel(env=os.environ | {"IPYTHONDIR": str(folder)}, cwd=folder) as kernel:
        for cell in cells:
            printed.append("")
            kernel.execute_interactive(cell, output_hook=collect, timeout=180)
    return printed


@pytest.mark.usefixtures("paths")
def test_jobs_defined_in_a_jupyter_kernel_run_and_fail_with_their_source(sandbox, folder, tmp_path):
    cells = [cell.format(url=sandbox.url, user=sandbox.user, folder=folder) for cell in CELLS]
    _, counted, failure = run_cells(cells, tmp_path)
    assert counted == "[('a', 2), ('b', 1)]\n"
    assert "yield line, 1 / 0" in failure
    assert "ZeroDivisionError" in failure


async def test_a_module_runs_under_another_minor_version(cluster, paths, project, other_pythons):
    python, minor = next(iter(other_pythons.items()))
    module = project(
        {
            "versioned.py": """
                import sys
                from aioyarnmr import Job, Task

                def mapper(line, task: Task):
                    yield sys.version_info[:2], {"attempt": task.attempt_id}
            """
        }
    )
    job = Job(cluster, **paths, mapper=module.mapper, python=python, num_reduce_tasks=1)
    await job.run()
    attempt = f"{job.id}_m_000000_0".replace("job", "attempt")
    assert [pair async for pair in job.results()] == [((3, minor), {"attempt": attempt})]


def pack_environment(folder):
    """A virtual environment with one package of its own, packed as venv-pack would."""
    venv.create(folder / "env", symlinks=True)
    [site_packages] = folder.glob("env/lib/*/site-packages")
    (site_packages / "only_in_the_archive.py").write_text("ANSWER = 42")
    with tarfile.open(folder / "env.tar.gz", "w:gz") as archive:
        archive.add(folder / "env", ".")
    return folder / "env.tar.gz"


async def test_a_job_imports_a_package_that_only_its_archive_has(cluster, paths, tmp_path):
    def mapper(line):
        import only_in_the_archive

        yield only_in_the_archive.ANSWER, sys.prefix

    archive = await asyncio.to_thread(pack_environment, tmp_path)
    job = Job(cluster, **paths, mapper=mapper, python_archive=archive)
    await job.run()
    [(answer, prefix)] = [pair async for pair in job.results()]
    assert answer == 42
    assert not prefix.startswith(str(tmp_path))


async def test_a_slow_task_outlives_hadoops_timeout(cluster, paths):
    def slow(line):
        time.sleep(13)
        yield line, None

    conf = {
        "mapreduce.task.timeout": 9000,
        "mapreduce.task.timeout.check-interval-ms": 500,
        "mapreduce.job.ubertask.enable": True,  # so that a JVM's slow start cannot time out
    }
    job = Job(cluster, **paths, mapper=slow, conf=conf)
    await job.run()
    assert [pair async for pair in job.results()] == [("a b a", None)]

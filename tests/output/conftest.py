"""The same few moves on jobs and outputs, on YARN and on this machine."""

import asyncio
import time
import uuid
from datetime import timedelta

import pytest

from aioyarnmr import Cluster, Command, Job
from tests.support.jobs import until


class World:
    """A folder with an input, and a client that can exit and be replaced by a new one.

    A job writes its own token. It is held until `finish` lets it run.
    """

    def __init__(self, folder):
        self.folder = folder
        self.cluster = self.connect()
        self.jobs = []

    @property
    def fs(self):
        return self.cluster.fs

    async def __aenter__(self):
        await self.fs.write_bytes(f"{self.folder}/in", b"line\n")
        return self

    async def __aexit__(self, *exception):
        await self.cluster.aclose()

    async def restart_client(self):
        await self.cluster.aclose()
        self.cluster = self.connect()

    def define(self, output, token="new", *, fails=False, **settings):
        command = f"{self.gate(token)}echo {token}; exit {int(fails)}"
        defaults = {"inputs": [f"{self.folder}/in"], "mapper": Command(command), "name": token}
        conf = {"mapreduce.job.maps": 1, **settings.pop("conf", {})}
        return Job(
            self.cluster,
            output=f"{self.folder}/{output}",
            num_reduce_tasks=0,
            conf=conf,
            **{**defaults, **self.holding, **settings},
        )

    async def submit(self, *arguments, **settings):
        job = self.define(*arguments, **settings)
        await job.submit()
        self.jobs.append(job.id)
        return job

    async def run(self, *arguments, **settings):
        job = await self.submit(*arguments, **settings)
        await self.finish(job)
        await job.wait_for_completion()
        return job

    async def put(self, path, token="old"):
        await self.fs.write_bytes(f"{self.folder}/{path}", f"{token}\n".encode())

    async def contents(self):
        """The token in each file that a reader would take for data, by its path."""
        found = {}
        async for file in self.fs.walk(self.folder):
            name = file.path.removeprefix(self.folder)
            if not (file.is_dir or "/_" in name or "/." in name or name == "/in"):
                found[name[1:]] = (await self.fs.read_bytes(file.path)).decode().strip()
        return found

    async def hidden(self):
        """What jobs keep only until they have been cleaned up after."""
        paths = [file.path.removeprefix(self.folder) async for file in self.fs.walk(self.folder)]
        return [path for path in paths if "/." in path or "_temporary" in path]

    async def sweep(self, **options):
        return await self.cluster.sweep_staging(timedelta(0), **options)


class YarnWorld(World):
    holding = {"queue": "parked"}  # noqa: RUF012

    def __init__(self, sandbox, folder):
        self.sandbox = sandbox
        self.staging = f"{folder}-staging"
        self.store = f"{self.staging}/{sandbox.user}/.aioyarnmr"
        super().__init__(folder)

    def connect(self, **options):
        conf = {
            "yarn.app.mapreduce.am.staging-dir": self.staging,
            "mapreduce.jobhistory.intermediate-done-dir": (
                "/tmp/hadoop-yarn/staging/history/done_intermediate"
            ),
        }
        return Cluster(self.sandbox.url, user=self.sandbox.user, conf=conf, **options)

    async def __aenter__(self):
        # As after an earlier sweep. A first one would read the history of every other test's job.
        await self.fs.mkdir(f"{self.store}/jobs/searched-until-{int(time.time())}")
        return await super().__aenter__()

    async def __aexit__(self, *exception):
        for job_id in self.jobs:
            await self.cluster.resource_manager.kill_application(job_id.application_id)
        await super().__aexit__()

    def gate(self, token):
        return ""

    async def let_run(self, job):
        await self.cluster.resource_manager.move_to_queue(job.id.application_id, "default")

    async def finish(self, job):
        """No handle sees the end."""

        async def has_ended():
            app = await self.cluster.resource_manager.get_application(job.id.application_id)
            return app.has_ended

        await self.let_run(job)
        await until(has_ended, 300)

    async def kill_unseen(self, job):
        await self.cluster.resource_manager.kill_application(job.id.application_id)

    async def sweep(self, **options):
        """It only looks at this world's jobs."""
        await self.fs.mkdir(f"{self.store}/jobs/searched-until-{int(time.time()) + 3600}")
        return await super().sweep(**options)


class LocalWorld(World):
    holding = {}  # noqa: RUF012

    def connect(self):
        return Cluster.local()

    def gate(self, token):
        return f"until [ -e {self.folder}-{token} ]; do sleep 0.02; done; "

    async def let_run(self, job):
        await self.fs.write_bytes(f"{self.folder}-{job.name}", b"", overwrite=True)

    async def finish(self, job):
        await self.let_run(job)
        await job.wait_for_completion()

    async def kill_unseen(self, job):
        await job.kill_job()


@pytest.fixture
def make_yarn_world(sandbox, folder):
    return lambda: YarnWorld(sandbox, f"{folder}/{uuid.uuid4().hex[:6]}")


@pytest.fixture
async def yarn(make_yarn_world):
    async with make_yarn_world() as world:
        yield world


@pytest.fixture
def make_local_world(tmp_path, monkeypatch):
    # Held jobs keep their cores, and must not starve the one that a test lets run.
    cores = asyncio.Semaphore(16)
    monkeypatch.setattr("aioyarnmr.local.master.shared_cores", lambda: cores)
    return lambda: LocalWorld(f"{tmp_path}/{uuid.uuid4().hex[:6]}")


@pytest.fixture
async def local(make_local_world):
    async with make_local_world() as world:
        yield world


@pytest.fixture(params=["local", pytest.param("yarn", marks=pytest.mark.hadoop)])
def world(request):
    return request.getfixturevalue(request.param)

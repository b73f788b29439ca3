"""`LocalJobRunner`: starts, waits for and kills jobs on this machine."""

import asyncio
import atexit
import itertools
import os
import secrets
import shutil
import tempfile
from typing import Self

from aioyarnmr.concurrency import Rollbacks, outlast, spawn
from aioyarnmr.conf import Configuration
from aioyarnmr.hdfs import FileSystem, LocalStorage
from aioyarnmr.models.credentials import Credentials
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.status import JobStatus
from aioyarnmr.runners.local.job import LocalJob
from aioyarnmr.runners.local.pool import CORES, WorkerPool
from aioyarnmr.runners.local.reports import LocalReports
from aioyarnmr.runners.local.settings import job_spec
from aioyarnmr.runners.local.worker.lifetime import clear_up
from aioyarnmr.runners.local.workspace import Workspace
from aioyarnmr.submission.plan import CORES_KEY
from aioyarnmr.submission.staging import STAGING_DIR

LARGEST_SPLIT = 16 * 2**20


class LocalJobRunner:
    """The `ClientProtocol` on this machine. `root` is a private folder, which it removes."""

    is_local = True

    def __init__(self, user: str, root: str) -> None:
        async def disk() -> LocalStorage:
            return LocalStorage()

        self._fs = FileSystem(disk, Rollbacks())
        self.reports = LocalReports(self._fs)
        self._pool = WorkerPool()
        self._user = user
        self._root = root
        self._prefix = f"job_local{secrets.randbelow(10**15)}"
        self._numbers = itertools.count(1)
        self._launches: dict[JobID, asyncio.Task[None]] = {}
        self._pid = os.getpid()
        atexit.register(self._remove_files)

    @classmethod
    async def create(cls, conf: Configuration, user: str) -> Self:
        """A runner, whose staging folder is then named in `conf`."""
        runner = await asyncio.to_thread(lambda: cls(user, _make_root()))
        conf[STAGING_DIR] = f"{runner._root}/staging"
        conf.setdefault("mapreduce.input.fileinputformat.split.maxsize", LARGEST_SPLIT)
        conf[CORES_KEY] = CORES
        return runner

    async def get_user(self) -> str:
        return self._user

    async def needs_tokens(self) -> bool:
        return False

    async def new_job_id(self, conf: Configuration) -> JobID:
        self.reports.check_open()
        job_spec(conf)
        return JobID(f"{self._prefix}_{next(self._numbers)}")

    async def launch(self, job_id: JobID, conf: Configuration, given: Credentials) -> JobStatus:
        self.reports.check_open()
        if job_id not in self._launches:
            self._launches[job_id] = spawn(self._launch(job_id, conf.copy()))
        # A caller that is cancelled goes on to kill the job, which must exist by then.
        await outlast([self._launches[job_id]])
        self._launches[job_id].result()
        return await self.get_job_status(job_id)

    async def get_job_status(self, job_id: JobID) -> JobStatus:
        return self.reports.find(job_id).status

    async def wait_for_completion(self, status: JobStatus) -> JobStatus:
        final = await self.reports.find(status.id).wait()
        if not final.is_successful:
            self.reports.check_open()
        return final

    async def kill_job(self, job_id: JobID) -> JobStatus:
        job = self.reports.find(job_id)
        job.kill(f"Kill job {job_id} received from {self._user}")
        return await job.wait()

    async def wait_until_quiet(self, job_id: JobID) -> None:
        """A local job is not said to have ended until its processes have."""

    async def aclose(self) -> None:
        self.reports.is_closed = True
        await outlast([spawn(self._close())])

    async def _launch(self, job_id: JobID, conf: Configuration) -> None:
        workspace = Workspace(self._root, conf, self._fs)
        try:
            await workspace.create_output()
            job = await asyncio.to_thread(LocalJob, job_id, conf, workspace, self._pool)
        except BaseException:
            await workspace.clear(succeeded=False)
            raise
        self.reports.jobs[job_id] = job
        job.start()

    async def _close(self) -> None:
        await outlast(self._launches.values())
        jobs = [job for job in self.reports.jobs.values() if not job.status.is_complete]
        for job in jobs:
            job.kill("The Cluster was closed while the job ran.")
        for job in jobs:
            await job.wait()
        await asyncio.to_thread(self._remove_files)
        atexit.unregister(self._remove_files)

    def _remove_files(self) -> None:
        if os.getpid() == self._pid:  # a forked child inherits exit handlers
            for job in self.reports.jobs.values():
                if not job.status.is_complete:
                    clear_up(job.workspace.legacy)
            shutil.rmtree(self._root, ignore_errors=True)


def _make_root() -> str:
    return os.path.realpath(tempfile.mkdtemp(prefix="aioyarnmr-"))

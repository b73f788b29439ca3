"""Checking a configured job, and writing all that its ApplicationMaster will read."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

import anyio

from aioyarnmr.concurrency import Rollbacks, Shared, gather
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobNotFoundError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.files import FileStatus
from aioyarnmr.models.ids import JobID
from aioyarnmr.submission.cache import DistributedCache
from aioyarnmr.submission.idempotency import Ledger
from aioyarnmr.submission.job_conf import ConfiguredJob
from aioyarnmr.submission.launcher import Launcher
from aioyarnmr.submission.output import OUTPUT, OutputClaim
from aioyarnmr.submission.plan import Plan, make_plan
from aioyarnmr.submission.splits import FileRange, Split, encode_splits
from aioyarnmr.submission.staged_job import STAGED_JOB, StagedJob
from aioyarnmr.submission.staging import Staging, prepare_root, staging_root, store_folder
from aioyarnmr.submission.tuning import tune


class Stager:
    """Stages one user's jobs. `withheld` are the keys of `site` that stay out of job.xml."""

    def __init__(
        self,
        fs: FileSystem,
        launcher: Launcher,
        rollbacks: Rollbacks,
        site: Configuration,
        withheld: Collection[str],
    ) -> None:
        self._fs = fs
        self._launcher = launcher
        self._rollbacks = rollbacks
        self._site = site
        self._withheld = withheld
        self._cache = DistributedCache(fs, rollbacks, nodes_share_disk=launcher.is_local)
        self._roots: dict[str, Shared[FileStatus]] = {}

    @asynccontextmanager
    async def stage(
        self, job: ConfiguredJob, running_jobs: int, ledger: Ledger | None = None
    ) -> AsyncIterator[StagedJob]:
        """Stage `job`, completing its `conf`. If the block fails, the files are removed."""
        conf, user = job.conf, await self._launcher.get_user()
        root = await self._prepare_root(staging_root(conf, user), user)
        plan = await make_plan(self._fs, self._cache, job, root.path, self._has_ended)
        tune(
            conf,
            input_bytes=sum(split.length for split in plan.splits),
            maps=len(plan.splits),
            only_pipes=job.only_pipes,
            is_python=job.is_python,
            running_jobs=running_jobs,
        )
        conf["mapreduce.job.user.name"] = user
        staging = Staging(await self._launcher.new_job_id(conf), root, store_folder(conf, user))
        claim = OutputClaim(conf[OUTPUT], staging.job_id, plan.replaces) if OUTPUT in conf else None
        staged = StagedJob(staging.job_id, staging.folder, claim, ledger.folder if ledger else None)

        async def clear() -> None:
            # Once a record names the job, other processes may be starting it.
            if not (ledger and await ledger.names(staged)):
                await replace(staged, ledger=None).settle(self._fs, succeeded=False)

        async with self._rollbacks.on_failure(f"remove {staged.folder}", clear):
            await staging.create(self._fs, conf, self._site)
            splits = plan.splits
            if job.is_launcher:  # its one map needs a file to open, and reads nothing of it
                splits = [Split((FileRange(await self._fs.qualify(staged.job_xml), 0, 0),))]
            await gather(
                self._write_splits(splits, conf.copy(), staged.folder),
                self._write_conf(job, plan, staging, staged),
            )
            yield staged

    async def _write_splits(self, splits: list[Split], conf: Configuration, folder: str) -> None:
        data, meta = await anyio.to_thread.run_sync(encode_splits, splits, conf)
        replication = conf.get_int("mapreduce.client.submit.file.replication", 10)
        await gather(
            self._fs.create(f"{folder}/job.split", data, replication=replication),
            self._fs.create(f"{folder}/job.splitmetainfo", meta),
        )

    async def _write_conf(
        self, job: ConfiguredJob, plan: Plan, staging: Staging, staged: StagedJob
    ) -> None:
        """Write job.xml, after all that it must name."""
        await self._cache.stage(plan.cache, job.conf, staging)
        if staged.claim and not self._launcher.is_local:
            staged.claim = await staged.claim.prepare(self._fs)
        job.conf[STAGED_JOB] = staged.to_json()
        written = job.conf.copy()
        for key in self._withheld:
            if key not in job.definition.conf and written.get_raw(key) == self._site.get_raw(key):
                del written[key]
        await self._fs.create(staged.job_xml, written.to_xml())

    async def _prepare_root(self, root: str, user: str) -> FileStatus:
        owner = None if self._launcher.is_local else user
        prepare = Shared(partial(prepare_root, self._fs, root, owner), keep=True)
        return await self._roots.setdefault(root, prepare)()

    async def _has_ended(self, job_id: JobID) -> bool:
        try:
            return (await self._launcher.get_job_status(job_id)).is_complete
        except JobNotFoundError:
            return False  # it may be just about to start

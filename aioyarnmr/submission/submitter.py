"""`JobSubmitter`: starts a job exactly once, or leaves nothing behind."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

import anyio

from aioyarnmr.concurrency import Rollbacks
from aioyarnmr.conf import Configuration
from aioyarnmr.conf.security import AUTHENTICATION
from aioyarnmr.errors import JobNotFoundError, PathExistsError, SubmissionError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.credentials import Credentials
from aioyarnmr.models.definition import JobDefinition
from aioyarnmr.models.jar_definition import JarDefinition
from aioyarnmr.models.roles import role_name
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.submission.driver import configure_launcher
from aioyarnmr.submission.idempotency import KeyTakenError, Ledger, Record
from aioyarnmr.submission.job_conf import ConfiguredJob, configure
from aioyarnmr.submission.launcher import Launcher
from aioyarnmr.submission.output import OUTPUT
from aioyarnmr.submission.plan import resolve_paths
from aioyarnmr.submission.staged_job import StagedJob
from aioyarnmr.submission.stager import Stager
from aioyarnmr.submission.staging import store_folder

SUBMITS_AT_ONCE = 16
RACES_FOR_A_KEY = 10
TOKEN_FILE = "mapreduce.job.credentials.binary"
# The ApplicationMaster's pages then trust the web proxy, and send all others to it. With the
# site's own filters they would be open to anyone, or under Kerberos closed to the proxy too.
BEHIND_THE_PROXY = {
    "hadoop.http.filter.initializers": (
        "org.apache.hadoop.yarn.server.webproxy.amfilter.AmFilterInitializer"
    )
}


@dataclass(frozen=True)
class Submission:
    """A job that has been accepted."""

    status: JobStatus
    conf: Configuration
    staged: StagedJob


class JobSubmitter:
    """Submits one user's jobs. `withheld` are the keys of `site` that stay out of job.xml."""

    def __init__(
        self,
        fs: FileSystem,
        launcher: Launcher,
        rollbacks: Rollbacks,
        site: Configuration,
        withheld: Collection[str] = (),
    ) -> None:
        self._fs = fs
        self._launcher = launcher
        self._rollbacks = rollbacks
        self._site = site
        self._withheld = withheld
        self._stager = Stager(fs, launcher, rollbacks, site, withheld)
        self._turn = asyncio.Semaphore(SUBMITS_AT_ONCE)

    async def submit(self, definition: JobDefinition, running_jobs: int) -> Submission:
        """Submit a job, beside `running_jobs` others of this client."""
        async with self._turn:
            if isinstance(definition, JarDefinition):
                job = await self._configure_launcher(definition)
            else:
                job = await configure(definition, self._site)
            if not self._launcher.is_local:
                job.conf.update(BEHIND_THE_PROXY)
            await self._launcher.get_user()  # who decides where relative paths start
            await resolve_paths(self._fs, job)
            if definition.idempotency_key:
                return await self._submit_once(job, definition.idempotency_key, running_jobs)
            async with (
                self._stager.stage(job, running_jobs) as staged,
                self._rollbacks.on_failure(f"kill {staged.job_id}", lambda: self._kill(staged)),
            ):
                return await self._launch(staged, job)

    async def settle(self, staged: StagedJob, *, succeeded: bool) -> None:
        """Clear up after a job that has ended."""
        if not succeeded:
            await self._launcher.wait_until_quiet(staged.job_id)
        await staged.settle(self._fs, succeeded=succeeded)

    async def _configure_launcher(self, driver: JarDefinition) -> ConfiguredJob:
        site = self._site.copy()
        if await self._launcher.needs_tokens():
            site[AUTHENTICATION] = "kerberos"
        job = await configure_launcher(driver, site, self._withheld)
        job.definition.credentials = driver.credentials
        return job

    async def _launch(self, staged: StagedJob, job: ConfiguredJob) -> Submission:
        conf, credentials = job.conf, job.definition.credentials
        if path := conf.get(TOKEN_FILE, "").strip().removeprefix("file://"):
            credentials = await anyio.to_thread.run_sync(Credentials.from_file, path) | credentials
        if staged.claim:
            await staged.claim.take(self._fs)
        status = await self._launcher.launch(staged.job_id, conf, credentials)
        return Submission(status, conf, staged)

    async def _kill(self, staged: StagedJob) -> None:
        with suppress(JobNotFoundError):
            await self._launcher.kill_job(staged.job_id)
            await self._launcher.wait_until_quiet(staged.job_id)

    async def _submit_once(self, job: ConfiguredJob, key: str, running_jobs: int) -> Submission:
        """Attach to the key's job, or become it."""
        fingerprint = {
            "input": sorted(job.inputs),
            "output": job.conf.get(OUTPUT),
            "mapper": role_name(job.definition.mapper),
            "reducer": role_name(job.definition.reducer),
        }
        store = store_folder(job.conf, await self._launcher.get_user())
        ledger = Ledger(self._fs, store, key, fingerprint)
        for _ in range(RACES_FOR_A_KEY):
            record = await ledger.latest()
            if record and (attached := await self._attach(ledger, record, job)):
                return attached
            attempt = replace(job, conf=job.conf.copy())
            try:
                async with self._stager.stage(attempt, running_jobs, ledger) as staged:
                    # Once its record is out the job is shared, so no cancellation takes it back.
                    return await self._rollbacks.finish(
                        self._publish(ledger, record, staged, attempt)
                    )
            except KeyTakenError:
                continue
            except PathExistsError:
                # The output may be that of a job that has taken the key since the look.
                latest = await ledger.latest()
                if latest is None or latest.outcome is RunState.FAILED:
                    raise
        raise SubmissionError("Other submits with this idempotency key keep failing. Try again.")

    async def _attach(
        self, ledger: Ledger, record: Record, job: ConfiguredJob
    ) -> Submission | None:
        """The record's job, started now if need be. `None` if it has failed, and freed the key."""
        status = await ledger.status_of(record, self._launcher)
        if status and status.is_complete and not status.is_successful:
            await self._rollbacks.finish(self.settle(record.job, succeeded=False))
            return None
        ledger.check_same_job(record)
        if status:
            return Submission(status, job.conf, record.job)
        conf = self._site.copy()
        job_xml = await self._fs.read_bytes(record.job.job_xml)
        conf.update(Configuration.from_xml(job_xml))
        return await self._rollbacks.finish(
            self._launch_recorded(record.job, replace(job, conf=conf))
        )

    async def _publish(
        self, ledger: Ledger, after: Record | None, staged: StagedJob, job: ConfiguredJob
    ) -> Submission:
        await ledger.publish(staged, after)
        return await self._launch_recorded(staged, job)

    async def _launch_recorded(self, staged: StagedJob, job: ConfiguredJob) -> Submission:
        try:
            return await self._launch(staged, job)
        except (SubmissionError, PathExistsError):
            # Every process would be refused alike. After any other failure, the next carries on.
            await staged.settle(self._fs, succeeded=False)
            raise

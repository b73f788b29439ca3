"""`YarnRunner`: starts, waits for and kills jobs through the ResourceManager."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import anyio

from aioyarnmr.concurrency import Pace, gather
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobNotFoundError, RequestError, SubmissionError
from aioyarnmr.models.applications import ApplicationState, LocalResource, NewApplication, Resource
from aioyarnmr.models.credentials import Credentials
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.status import JobStatus
from aioyarnmr.runners.yarn.reports import YarnReports, status_of
from aioyarnmr.runners.yarn.servers import Servers
from aioyarnmr.runners.yarn.tokens import JobTokens
from aioyarnmr.submission.cache_entries import encode_uri
from aioyarnmr.submission.launch_context import AM, launch_context
from aioyarnmr.yarn.poller import Poller

QUIET_WITHIN = 20.0

_JOB_FILES = {
    "job.xml": "job.xml",
    "job.split": "jobSubmitDir/job.split",
    "job.splitmetainfo": "jobSubmitDir/job.splitmetainfo",
}
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class YarnRunner:
    """The `ClientProtocol` on YARN."""

    is_local = False

    def __init__(self, servers: Servers, tokens: JobTokens, poll_pace: Pace) -> None:
        self.reports = YarnReports(servers)
        self._servers = servers
        self._resource_manager = servers.resource_manager
        interval = servers.conf.get_int("mapreduce.client.completion.pollinterval", 0) / 1000
        self._poller = Poller(servers.resource_manager, poll_pace, interval)
        self._tokens = tokens
        self._unused_ids: list[NewApplication] = []

    async def get_user(self) -> str:
        if not self._servers.session.named_user:
            await self._meet_cluster()
        return await self._servers.hdfs.get_user()

    async def needs_tokens(self) -> bool:
        await self._meet_cluster()
        return await self._tokens.are_needed()

    async def new_job_id(self, conf: Configuration) -> JobID:
        unused = self._unused_ids
        new = unused.pop() if unused else await self._resource_manager.new_application()
        _check_containers_fit(conf, new.maximum)
        return JobID(new.id)

    async def launch(self, job_id: JobID, conf: Configuration, given: Credentials) -> JobStatus:
        files = await self._job_files(conf)
        credentials, are_shared = await self._tokens.collect(conf, given)
        context = launch_context(job_id, conf, files, credentials)
        if are_shared:  # the client will still need them when the job has ended
            context = replace(context, cancel_tokens_when_complete=False)
        app = await self._resource_manager.submit_application(context)
        if app.user != (user := await self.get_user()):
            await self._resource_manager.kill_application(app.id)
            raise SubmissionError(
                f"The ResourceManager took {user} for {app.user}, who cannot read the job's files. "
                "Its hadoop.http.filter.initializers must hold an authentication filter."
            )
        if lifetime := conf.get_float("aioyarnmr.lifetime.seconds", None):
            await self._resource_manager.set_lifetime(app.id, lifetime)
        return status_of(app)

    async def get_job_status(self, job_id: JobID) -> JobStatus:
        try:
            app = await self._resource_manager.get_application(job_id.application_id)
        except JobNotFoundError:
            return await self.reports.describe_retired(job_id)
        if app.application_type != "MAPREDUCE":
            raise JobNotFoundError(
                f"{app.id} is a {app.application_type} application, not a MapReduce job. "
                "Ask cluster.resource_manager about it."
            )
        return await self.reports.describe(app)

    async def wait_for_completion(self, status: JobStatus) -> JobStatus:
        started_at = status.start_time or _LONG_AGO
        app = await self._poller.wait(status.id.application_id, status.user, started_at)
        return await (
            self.reports.describe(app) if app else self.reports.describe_retired(status.id)
        )

    async def kill_job(self, job_id: JobID) -> JobStatus:
        await self.reports.remember(job_id)
        try:
            app = await self._resource_manager.kill_application(job_id.application_id)
        except JobNotFoundError:
            return await self.reports.describe_retired(job_id)
        return await self.reports.describe(app)

    async def wait_until_quiet(self, job_id: JobID) -> None:
        try:
            app = await self._resource_manager.get_application(job_id.application_id)
        except JobNotFoundError:
            return
        if app.state is ApplicationState.FINISHED or not app.launch_time:
            return  # the ApplicationMaster stopped its tasks itself, or there never were any
        # Each node hears of the end at its next heartbeat, and only then stops its containers.
        conf = self._servers.conf
        heartbeat = conf.get_int("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 1000)
        grace = conf.get_int("yarn.nodemanager.sleep-delay-before-sigkill.ms", 250)
        await gather(
            asyncio.sleep((heartbeat + 2 * grace) / 1000),
            self._wait_for_node(app.am_host_http_address, app.id),
        )

    async def aclose(self) -> None:
        await self._poller.aclose()

    async def _meet_cluster(self) -> None:
        """Find out whether it wants proof of who we are, by a request that a job needs anyway."""
        if not self._servers.session.login.has_been_answered:
            self._unused_ids.append(await self._resource_manager.new_application())

    async def _wait_for_node(self, address: str, application_id: str) -> None:
        """A busy node is late. One that cannot be asked gets only the usual time."""
        node, path = self._servers.node(address), f"/ws/v1/node/apps/{application_id}"
        with anyio.move_on_after(QUIET_WITHIN), suppress(RequestError):
            while await node.urls():
                if not (await node.get_json(path, retry=False))["app"].get("containerids"):
                    return
                await asyncio.sleep(0.1)

    async def _job_files(self, conf: Configuration) -> dict[str, LocalResource]:
        fs = self._servers.fs
        listed = {file.name: file for file in await fs.listdir(conf["mapreduce.job.dir"])}
        files = {link: listed[name] for name, link in _JOB_FILES.items()}
        if jar := conf.get("mapreduce.job.jar"):
            files["job.jar"] = listed.get("job.jar") or await fs.stat(jar)
        return {
            link: LocalResource(
                encode_uri(await fs.qualify(file.path)),
                file.length,
                file.modification_time,
                "PATTERN" if link == "job.jar" else "FILE",
            )
            for link, file in files.items()
        }


def _check_containers_fit(conf: Configuration, maximum: Resource) -> None:
    """YARN would accept a job whose tasks fit on no node, and kill it later."""
    phases = ["map", "reduce"] if conf.get_int("mapreduce.job.reduces", 1) else ["map"]
    limits = {
        f"{AM}.resource.mb": maximum.memory,
        f"{AM}.resource.cpu-vcores": maximum.vcores,
        **{f"mapreduce.{phase}.memory.mb": maximum.memory for phase in phases},
        **{f"mapreduce.{phase}.cpu.vcores": maximum.vcores for phase in phases},
    }
    for key, limit in limits.items():
        if 0 < limit < (wanted := conf.get_int(key, 0)):
            unit = "MB of memory" if key.endswith("mb") else "vcores"
            raise SubmissionError(
                f"The job asks for {wanted} {unit} ({key}), and this cluster's largest container "
                f"has {limit}. Ask for less."
            )

"""`Cluster`: the connection to Hadoop, or to this machine."""

import asyncio
import copy
import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

import httpx

from aioyarnmr.backend import Backend
from aioyarnmr.concurrency import Throttle, map_bounded
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import Advice, ConfigurationError, QueueNotFoundError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.http.auth import Auth
from aioyarnmr.http.connections import Connections, HttpOptions, RequestEvent, RetryEvent
from aioyarnmr.http.login import Login
from aioyarnmr.http.session import Session
from aioyarnmr.http.tls import Cert, Verify
from aioyarnmr.jar_job import JarJob
from aioyarnmr.job import Job
from aioyarnmr.models.applications import ContainerLog
from aioyarnmr.models.cluster import ClusterMetrics, Node, Queue
from aioyarnmr.models.credentials import Credentials
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.status import LAUNCHER_TAG, JobFilter, JobStatus, RunState, is_same_queue
from aioyarnmr.runners.running_job import RunningJob
from aioyarnmr.site import FRAMEWORK, Site, Urls
from aioyarnmr.submission.environment import shared_settings
from aioyarnmr.submission.site_review import review_site
from aioyarnmr.text import printable
from aioyarnmr.yarn.history_file import HistoryFile, JobHistory
from aioyarnmr.yarn.poller import POLL_SECONDS
from aioyarnmr.yarn.resource_manager import ResourceMgrDelegate

WATCH_SECONDS = 0.2
QUEUE_OPERATIONS = ("SUBMIT_APPLICATIONS", "ADMINISTER_QUEUE")


class Cluster:
    """A Hadoop cluster, as one user. Nothing is read or sent until it is first used.

    With no `url`, it reads `AIOYARNMR_URL`, else the site files in `HADOOP_CONF_DIR`. It serves one
    event loop at a time, in the process that first used it.

    Args:
        url: The ResourceManager's web address, or each one's under high availability.
        user: Who to act as. By default `HADOOP_USER_NAME`, else the login name. Under
            Kerberos it is the ticket's owner, and any other user is impersonated.
        webhdfs: The web address of the NameNode, of each NameNode, or of HttpFS. By default
            from `conf`, else from the ResourceManager.
        history: The history server's web address, found likewise.
        conf: Hadoop settings for this client and all its jobs. Unless they include
            `fs.defaultFS`, they are laid over the ResourceManager's own.
        auth: `Kerberos(...)`, or `Credentials` that hold tokens; or for a gateway
            `(user, password)`, `Bearer(token)` or an `httpx.Auth`. By default a server that asks
            is shown a token from `HADOOP_TOKEN_FILE_LOCATION`, else the ticket that `kinit` left.
        verify: How to check TLS certificates: against the system's store, a CA file or an
            `ssl.SSLContext`.
        cert: A client certificate in PEM: one file with its key, `(certificate, key)` or
            `(certificate, key, password)`.
        hosts: Where the cluster's own host names, or `host:port`, are found from this machine.
        timeout: Seconds that a server may stay silent.
        retries: How often a failed request is repeated. By default 4, or 20 when there is a
            standby to wait for.
        max_requests: How many requests may be in flight to one server.
        transport: An httpx transport to send all requests through. It is yours to close.
        python: The interpreter on the nodes, for jobs that set neither this nor the next.
        python_archive: A packed environment, likewise.
        requirements: Packages for every Python job. A job's own are added, and replace those that
            name the same package.
        on_request: Called after each request.
        on_retry: Called before each repeat.
    """

    def __init__(
        self,
        url: Urls | None = None,
        *,
        user: str | None = None,
        webhdfs: Urls | None = None,
        history: Urls | None = None,
        conf: Mapping[str, object] | None = None,
        auth: Auth | None = None,
        verify: Verify = True,
        cert: Cert | None = None,
        hosts: Mapping[str, str] | None = None,
        timeout: float = HttpOptions.timeout,
        retries: int | None = None,
        max_requests: int = HttpOptions.max_requests,
        transport: httpx.AsyncBaseTransport | None = None,
        python: str | None = None,
        python_archive: str | Path | None = None,
        requirements: Sequence[str | Path] = (),
        on_request: Callable[[RequestEvent], object] | None = None,
        on_retry: Callable[[RetryEvent], object] | None = None,
    ) -> None:
        conf = Configuration(conf)
        conf.update(shared_settings(python, python_archive, requirements))
        self._site = Site(url, webhdfs, history, conf)
        self._connections = Connections(
            HttpOptions(
                verify, transport, timeout, retries, max_requests, hosts, on_request, on_retry, cert
            )
        )
        self._poll_throttle = Throttle(POLL_SECONDS)
        self._watch_throttle = Throttle(WATCH_SECONDS)
        self._backends: WeakValueDictionary[str | None, Backend] = WeakValueDictionary()
        self._is_view = False
        self._login = Login(self._connections, user, auth, self._site.given_urls)
        self.backend = self._backend_for(user or os.environ.get("HADOOP_PROXY_USER") or None)

    @classmethod
    def local(
        cls,
        conf: Mapping[str, object] | None = None,
        *,
        python: str | None = None,
        python_archive: str | Path | None = None,
        requirements: Sequence[str | Path] = (),
    ) -> Self:
        """This machine: jobs run in subprocesses, on local files, with no Java."""
        settings = Configuration(conf)
        settings[FRAMEWORK] = "local"
        return cls(
            conf=settings, python=python, python_archive=python_archive, requirements=requirements
        )

    @property
    def user(self) -> str:
        """Who this acts as. Under Kerberos, only once a server has been asked anything."""
        return self.backend.session.user

    @property
    def fs(self) -> FileSystem:
        """The cluster's files."""
        return self.backend.fs

    @property
    def resource_manager(self) -> ResourceMgrDelegate:
        """YARN's applications, nodes and queues."""
        return self.backend.resource_manager

    def as_user(self, user: str) -> Self:
        """A view of this cluster as another user: Java's `doAs`.

        It shares the sockets, the bounds on requests and the login, and no status. Under Kerberos
        or through a gateway, that login must be a proxy user. The view needs no closing, and ends
        with the `Cluster` that it came from.
        """
        if not user:  # or the view would have the rights of the login itself
            raise ConfigurationError(f"as_user needs the name of a user, not {user!r}.")
        view = copy.copy(self)
        view._is_view = True  # noqa: SLF001
        view.backend = self._backend_for(user)
        return view

    async def get_configuration(self) -> Configuration:
        """A copy of the cluster's settings, with no Hadoop defaults in it."""
        return (await self.backend.get_job_conf()).copy()

    async def check_site(self) -> list[Advice]:
        """A warning for each of the cluster's settings that would slow some jobs, or hinder them.

        Raises:
            ConfigurationError: A setting would stop every job.
        """
        await self.backend.get_submitter()  # which insists on MapReduce's settings
        return await review_site(self.fs, await self.backend.get_conf())

    async def get_credentials(self) -> Credentials:
        """New tokens for HDFS and YARN, with which a client with no ticket can act as this user.

        Pass them as `auth`, or write them to a file for `HADOOP_TOKEN_FILE_LOCATION`.
        """
        return await self.backend.fetch_credentials()

    async def is_local(self) -> bool:
        """Whether jobs run on this machine."""
        return await self.fs.is_local()

    async def get_staging_area_dir(self) -> str:
        """The private folder in which this user's jobs are staged. It is made if need be."""
        runner = await self.backend.get_runner()
        return (await runner.get_staging_root(await self.backend.get_conf())).path

    async def get_history_server(self) -> str:
        """The history server's web address. Raises unless it is known, and answers there."""
        return await self.backend.get_history_server()

    async def get_job(self, job_id: str) -> Job:
        """A handle on a job, by its job or application id, whoever submitted it.

        Raises:
            JobNotFoundError: No server knows it.
        """
        return self._handle(await (await self.backend.get_runner()).attach(JobID(job_id)))

    async def get_all_jobs(
        self,
        *,
        states: Iterable[RunState | str] = (),
        user: str | None = None,
        queue: str | None = None,
        name: str | None = None,
        tags: Iterable[str] = (),
        started_after: datetime | None = None,
        started_before: datetime | None = None,
        limit: int | None = None,
        include_retired: bool = False,
    ) -> list[Job]:
        """The jobs that the ResourceManager knows and that pass every filter, newest first.

        It asks YARN once, and each job's `get_status(max_age=...)` starts from its reply. Only
        `get_job` fetches a job's `conf`, which its other settings are read from.

        Args:
            states: Any of these.
            user: Submitted by this user.
            queue: In this queue, by its name or its path.
            name: With exactly this name.
            tags: With any of these tags.
            started_after: Submitted at or after this time.
            started_before: Submitted at or before this time.
            limit: No more than this many.
            include_retired: Whether to ask the history server too, for the jobs that the
                ResourceManager has forgotten. It knows no tags, and cuts names at 50 characters.
        """
        if limit is not None and limit < 0:
            raise ConfigurationError(f"limit cannot be {limit}.", "Raise it.")
        wanted = JobFilter(
            states=tuple(map(_run_state, _each(states))),
            user=user,
            queue=queue,
            name=name,
            tags=_each(tags),
            started_after=started_after,
            started_before=started_before,
            include_retired=include_retired,
        )
        found = await (await self.backend.get_runner()).list_jobs(wanted)
        found.sort(key=lambda job: start.timestamp() if (start := job.status.start_time) else 0)
        jobs: list[Job] = []
        for running in reversed(found):
            if len(jobs) != limit and wanted.accepts(running.status):
                jobs.append(self._handle(running))
            await asyncio.sleep(0)
        return jobs

    async def get_all_job_statuses(self, **filters: Any) -> list[JobStatus]:
        """The status of each job that `get_all_jobs` finds with these filters."""
        return [job.status for job in await self.get_all_jobs(**filters)]

    async def read_job_history(self, path: str) -> JobHistory:
        """A finished job, from its history (`.jhist`) file on the cluster, under any name."""
        return await (await HistoryFile.read(self.fs, path)).get_history()

    async def list_application_logs(self, application_id: str) -> list[ContainerLog]:
        """The logs of a YARN application of any type, in order of container and name.

        Until they are aggregated, only those of ApplicationMasters and of running containers can
        be found. If the application has just ended, this waits up to a minute for that.

        Raises:
            LogNotFoundError: It has none, or they are no longer kept.
        """
        return await (await self.backend.get_runner()).list_application_logs(application_id)

    @asynccontextmanager
    async def open_application_log(
        self, log: ContainerLog, *, start: int = 0
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Stream one of those logs. A negative `start` counts from its end."""
        async with (await self.backend.get_runner()).open_application_log(log, start) as chunks:
            yield chunks

    async def forget_key(self, key: str) -> bool:
        """Free an idempotency key, so that its next submit runs. Returns whether it was in use.

        Raises:
            JobStateError: Its job has not ended.
        """
        return await (await self.backend.get_submitter()).forget_key(key)

    async def sweep_staging(
        self, older_than: timedelta = timedelta(hours=1), *, expire_after: timedelta | None = None
    ) -> list[JobID]:
        """Clean up after this user's jobs whose end nobody saw, and return their ids.

        A job that succeeded loses the output that it replaced. One that did not loses what it
        wrote, and the old output is put back.

        Args:
            older_than: No job that was staged more recently is touched, and no live job ever is.
            expire_after: The age from which cached uploads and ended idempotency keys are dropped.
                By default they are kept.
        """
        swept = await (await self.backend.get_runner()).sweep(older_than)
        if expire_after is not None:
            await (await self.backend.get_submitter()).expire(expire_after)
        return swept

    async def get_queues(self) -> list[Queue]:
        """Every queue below the root, parents first."""
        return list((await self._root_queue()).descendants())

    async def get_root_queues(self) -> list[Queue]:
        """The queues directly below the root."""
        return list((await self._root_queue()).children)

    async def get_child_queues(self, name: str) -> list[Queue]:
        """The queues directly below one."""
        return list((await self.get_queue(name)).children)

    async def get_queue(self, name: str) -> Queue:
        """A queue, by its path, or by its name if no other has that.

        Raises:
            QueueNotFoundError: No queue has that name, or several have.
        """
        root = await self._root_queue()
        queues = [root, *root.descendants()]
        found = [queue for queue in queues if is_same_queue(name, queue.path)]
        if len(found) != 1:
            paths = ", ".join(queue.path for queue in found or queues)
            raise QueueNotFoundError(printable(f"{name!r} is not one queue. Choose from: {paths}."))
        return found[0]

    async def get_queue_acls_for_current_user(self) -> dict[str, list[str]]:
        """For each queue's path, which of `SUBMIT_APPLICATIONS` and `ADMINISTER_QUEUE` we may."""
        runner = await self.backend.get_runner()

        async def allowed(queue: Queue) -> tuple[str, list[str]]:
            mine = [op for op in QUEUE_OPERATIONS if await runner.has_queue_access(queue.id, op)]
            return queue.path, mine

        return dict(await map_bounded(allowed, await self.get_queues()))

    async def get_cluster_status(self) -> ClusterMetrics:
        """The totals of applications, memory, cores and nodes."""
        return await (await self.backend.get_runner()).get_metrics()

    async def get_active_task_trackers(self) -> list[Node]:
        """The nodes that are running. `resource_manager.get_nodes()` gives the others too."""
        return await (await self.backend.get_runner()).get_nodes(["RUNNING"])

    async def aclose(self) -> None:
        """Wake waiters with an error, let clean-up finish, and disconnect. Jobs on YARN run on."""
        if self._is_view:
            return
        self._connections.check_loop()
        self._connections.stop()
        try:
            for backend in list(self._backends.values()):
                await backend.aclose()
        finally:
            await self._connections.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Cluster {self._site} as {self.user}>"

    def _handle(self, running: RunningJob) -> Job:
        kind = JarJob if LAUNCHER_TAG in running.status.tags else Job
        return kind.attached_to(self, running)

    async def _root_queue(self) -> Queue:
        return await (await self.backend.get_runner()).get_root_queue()

    def _backend_for(self, user: str | None) -> Backend:
        session = Session(self._connections, user, self._login)
        return self._backends.setdefault(
            user, Backend(self._site, session, self._poll_throttle, self._watch_throttle)
        )


# `Job` cannot import this module, which imports it.
Job.make_cluster = Cluster


def _each(items: Iterable[str]) -> tuple[str, ...]:
    return (items,) if isinstance(items, str) else tuple(items)


def _run_state(name: str) -> RunState:
    try:
        return RunState(name.strip().upper())
    except ValueError:
        raise ConfigurationError(
            f"A state is one of {', '.join(RunState)}; not {name!r}."
        ) from None

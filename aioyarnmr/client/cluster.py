"""`Cluster`: the connection to Hadoop, or to this machine."""

import copy
import os
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Self
from weakref import WeakValueDictionary

import httpx

from aioyarnmr.client.backend import Backend
from aioyarnmr.client.cluster_queries import ClusterQueries
from aioyarnmr.client.site import FRAMEWORK, Site, Urls
from aioyarnmr.concurrency import Pace
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import ConfigurationError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.http.auth import Auth
from aioyarnmr.http.connections import Connections, HttpOptions, RequestEvent, RetryEvent
from aioyarnmr.http.login import Login
from aioyarnmr.http.session import Session
from aioyarnmr.http.tls import Cert, Verify
from aioyarnmr.models.credentials import Credentials
from aioyarnmr.models.ids import JobID
from aioyarnmr.submission.sweep import sweep_staging
from aioyarnmr.yarn.poller import POLL_SECONDS
from aioyarnmr.yarn.resource_manager import ResourceMgrDelegate

WATCH_SECONDS = 0.2


class Cluster(ClusterQueries):
    """A Hadoop cluster, as one user. Nothing is read or sent until it is first used.

    With no `url`, it reads `AIOYARNMR_URL`, else the site files in `HADOOP_CONF_DIR`.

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
        on_request: Callable[[RequestEvent], object] | None = None,
        on_retry: Callable[[RetryEvent], object] | None = None,
    ) -> None:
        self._site = Site(url, webhdfs, history, conf)
        self._connections = Connections(
            HttpOptions(
                verify, transport, timeout, retries, max_requests, hosts, on_request, on_retry, cert
            )
        )
        self._poll_pace = Pace(POLL_SECONDS)
        self._watch_pace = Pace(WATCH_SECONDS)
        self._backends: WeakValueDictionary[str | None, Backend] = WeakValueDictionary()
        self._is_view = False
        self._login = Login(self._connections, user, auth, self._site.given_urls)
        self._backend = self._backend_for(user or os.environ.get("HADOOP_PROXY_USER") or None)

    @classmethod
    def local(cls, conf: Mapping[str, object] | None = None) -> Self:
        """This machine: jobs run in subprocesses, on local files, with no Java."""
        settings = Configuration(conf)
        settings[FRAMEWORK] = "local"
        return cls(conf=settings)

    @property
    def user(self) -> str:
        """Who this acts as. Under Kerberos, only once a server has been asked anything."""
        return self._backend.session.user

    @property
    def fs(self) -> FileSystem:
        """The cluster's files."""
        return self._backend.fs

    @property
    def resource_manager(self) -> ResourceMgrDelegate:
        """YARN's applications, nodes and queues."""
        return self._backend.resource_manager

    def as_user(self, user: str) -> Self:
        """A view of this cluster as another user: Java's `doAs`.

        It shares the sockets, the bounds on requests and the login, and no status. Under Kerberos
        or through a gateway, that login must be a proxy user. The view needs no closing, and ends
        with the `Cluster` that it came from.
        """
        if not user:  # or the view would have the rights of the login itself
            raise ConfigurationError(f"as_user needs the name of a user, not {user!r}.")
        view = copy.copy(self)
        view._is_view = True
        view._backend = self._backend_for(user)
        return view

    async def get_configuration(self) -> Configuration:
        """A copy of the cluster's settings, with no Hadoop defaults in it."""
        return (await self._backend.get_conf()).copy()

    async def get_credentials(self) -> Credentials:
        """New tokens for HDFS and YARN, with which a client with no ticket can act as this user.

        Pass them as `auth`, or write them to a file for `HADOOP_TOKEN_FILE_LOCATION`.
        """
        return await self._backend.fetch_credentials()

    async def sweep_staging(self, older_than: timedelta = timedelta(hours=1)) -> list[JobID]:
        """Clear up after this user's clients that were killed, and return the jobs concerned.

        It removes the staging folder and the partial output of each job that failed or never
        started. A live job is never touched, nor one staged within `older_than`.
        """
        tracker = await self._backend.tracker()
        return await sweep_staging(self.fs, tracker.runner, tracker.site, older_than)

    async def aclose(self) -> None:
        """Wake waiters with an error, let clean-up finish, and disconnect. Jobs on YARN run on."""
        if self._is_view:
            return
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

    def _backend_for(self, user: str | None) -> Backend:
        session = Session(self._connections, user, self._login)
        return self._backends.setdefault(
            user, Backend(self._site, session, self._poll_pace, self._watch_pace)
        )

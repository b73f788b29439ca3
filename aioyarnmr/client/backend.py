"""Wiring the layers together for one user of one cluster, as late as possible."""

from dataclasses import replace
from functools import partial

from aioyarnmr.client import own_tokens
from aioyarnmr.client.site import Settings, Site
from aioyarnmr.client.tracker import JobTracker
from aioyarnmr.concurrency import Pace, Shared
from aioyarnmr.conf import Configuration, addresses
from aioyarnmr.hdfs import FileSystem, LocalStorage, Storage, WebHdfs
from aioyarnmr.http.connections import csrf_headers
from aioyarnmr.http.service import Service
from aioyarnmr.http.session import Session
from aioyarnmr.models.credentials import Credentials
from aioyarnmr.runners.protocol import ClientProtocol
from aioyarnmr.runners.yarn.runner import YarnRunner
from aioyarnmr.runners.yarn.servers import Servers
from aioyarnmr.runners.yarn.tokens import JobTokens
from aioyarnmr.submission.submitter import JobSubmitter
from aioyarnmr.yarn.resource_manager import ResourceMgrDelegate


class Backend:
    """All that belongs to one identity. Making one does no I/O."""

    def __init__(self, site: Site, session: Session, poll_pace: Pace, watch_pace: Pace) -> None:
        self.session = session
        self._site = site
        self._poll_pace = poll_pace
        self._watch_pace = watch_pace
        self._rollbacks = session.connections.rollbacks
        self._runner: ClientProtocol | None = None
        self._survey = Shared(lambda: site.survey(self.resource_manager.service), keep=True)
        self._settings = Shared(self._discover, keep=True)
        self.tracker = Shared(self._make_tracker, keep=True)
        self.fs = FileSystem(Shared(self._make_storage, keep=True), self._rollbacks)
        self._yarn = session.taking(own_tokens.resource_manager_token(site.resource_manager_urls))
        self.resource_manager = ResourceMgrDelegate(
            Service(
                self._yarn,
                "ResourceManager",
                site.resource_manager_urls,
                _advice("url", 8088),
                url_of=site.resource_manager_url,
                find_peers=self._survey,
            )
        )
        urls = Shared(partial(site.webhdfs_urls, self._settings), keep=True)
        of_hdfs = session.taking(own_tokens.hdfs_token(self.get_conf, urls))
        self._hdfs = WebHdfs(
            Service(of_hdfs, "NameNode", urls, _advice("webhdfs", 9870)), self.get_conf
        )

    async def get_conf(self) -> Configuration:
        """The cluster's settings."""
        return (await self._settings()).conf

    async def fetch_credentials(self) -> Credentials:
        """New tokens for HDFS and the ResourceManager."""
        conf = await self.get_conf()
        of_yarn = await self.resource_manager.get_delegation_token(await self._hdfs.get_user())
        service = await own_tokens.resource_manager_service(conf)
        of_hdfs = await self._job_tokens(conf).new_hdfs_token()
        return Credentials([of_hdfs, replace(of_yarn, service=service)])

    async def aclose(self) -> None:
        """Stop the runner, if one was ever made."""
        if self._runner:
            await self._runner.aclose()

    async def _discover(self) -> Settings:
        settings = await self._site.discover(self.resource_manager.service, await self._survey())
        settings.conf.variables.setdefault("user.name", self.session.user)
        self.session.connections.headers |= csrf_headers(settings.conf)
        return settings

    async def _make_storage(self) -> Storage:
        return LocalStorage() if await self._site.is_local() else self._hdfs

    async def _make_tracker(self) -> JobTracker:
        settings = await self._settings()
        conf = settings.conf
        self._runner = await self._make_runner(conf)
        submitter = JobSubmitter(self.fs, self._runner, self._rollbacks, conf, settings.withheld)
        return JobTracker(self._runner, submitter, self._rollbacks, conf, self._watch_pace)

    async def _make_runner(self, conf: Configuration) -> ClientProtocol:
        if await self._site.is_local():
            from aioyarnmr.runners.local.runner import LocalJobRunner

            return await LocalJobRunner.create(conf, self.session.user)
        site, session = self._site, self.session
        # Only the proxy inside the ResourceManager takes its tokens.
        is_apart = addresses.web_proxy_urls(conf) and not site.is_behind_gateway
        proxy = Service(
            session if is_apart else self._yarn, "web proxy", partial(site.proxy_urls, conf), ""
        )
        history_urls = partial(site.history_urls, conf)
        history = Service(session, "history server", history_urls, _advice("history", 19888))
        servers = Servers(
            session,
            conf,
            self.fs,
            self.resource_manager,
            proxy,
            history,
            self._hdfs,
            site.is_behind_gateway,
        )
        return YarnRunner(servers, self._job_tokens(conf), self._poll_pace)

    def _job_tokens(self, conf: Configuration) -> JobTokens:
        return JobTokens(conf, self.session, self._hdfs.service, self.resource_manager)


def _advice(argument: str, port: int) -> str:
    return f"Check that it is up, and that `{argument}` is its web address (usually port {port})."

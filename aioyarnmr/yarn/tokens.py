"""Delegation tokens: those that a job needs under Kerberos, and which of the client's to show."""

import re
from collections.abc import Awaitable, Callable, Collection

import httpx

from aioyarnmr.concurrency import Shared, gather
from aioyarnmr.conf import Configuration, addresses
from aioyarnmr.conf.configuration import is_secure
from aioyarnmr.errors import Advice, AuthenticationError, UnsupportedError
from aioyarnmr.hdfs.tokens import TokenService, by_ip, fetch_token, uses_ip
from aioyarnmr.http.service import Service
from aioyarnmr.http.session import Session, TokenChoice
from aioyarnmr.models.credentials import HDFS_KINDS, RM_TOKEN, Credentials, Token
from aioyarnmr.yarn.resource_manager import RM_PRINCIPAL, ResourceMgrDelegate

OTHER_SERVERS = "mapreduce.job.hdfs-servers"

# These let the client submit jobs, or belong to the container that it runs in.
_NOT_FOR_JOBS = (RM_TOKEN, "YARN_AM_RM_TOKEN", "NMToken", "Localizer", "mapreduce.job")
Urls = Callable[[], Awaitable[list[str]]]


class JobTokens:
    """Java's `TokenCache`. `session` reaches NameNodes other than the cluster's own."""

    def __init__(
        self,
        site: Configuration,
        session: Session,
        name_node: Service,
        resource_manager: ResourceMgrDelegate,
    ) -> None:
        self._site = site
        self._session = session
        self._name_node = name_node
        self._resource_manager = resource_manager
        self._principal = Shared(self._find_principal, keep=True)

    async def are_needed(self) -> bool:
        """Whether the cluster runs under Kerberos."""
        if is_secure(self._site) or not self._session.login.needs_proof:
            return is_secure(self._site)
        token = await self._name_node.session.own_token() or await fetch_token(self._name_node, "")
        return bool(token and token.service)

    async def collect(self, conf: Configuration, given: Credentials) -> tuple[Credentials, bool]:
        """All that the job carries, and whether any token of it is also the client's."""
        if not (is_secure(conf) or self._session.login.needs_proof):
            return given, False
        inherited = await self._inherited()
        credentials = inherited | given
        others = [uri for uri in conf.get_trimmed_strings(OTHER_SERVERS) if uri]
        await self._provide(credentials, conf, self._name_node, conf)
        await gather(*(self._provide_other(credentials, conf, uri) for uri in others))
        clients = {token.identifier for token in inherited.tokens.values()}
        return credentials, any(each.identifier in clients for each in credentials.tokens.values())

    async def new_hdfs_token(self) -> Token:
        """A token for the cluster's own file system, fit for a client and for its jobs."""
        token = await self._fetch(self._site, self._name_node, self._site)
        if token is None:
            raise UnsupportedError("HDFS gives no tokens: this cluster runs without Kerberos.")
        return (await TokenService.of(self._site, list(await self._name_node.urls()))).relabel(
            token
        )

    async def _inherited(self) -> Credentials:
        """As in Java, a job gets what its client holds, unless that is another user's."""
        inherited = (await self._session.login.credentials()).copy()
        if self._session.named_user and not await self._name_node.session.own_token():
            return Credentials()
        inherited.tokens = {
            alias: token
            for alias, token in inherited.tokens.items()
            if token.kind not in _NOT_FOR_JOBS
        }
        return inherited

    async def _provide(
        self, credentials: Credentials, site: Configuration, name_node: Service, job: Configuration
    ) -> None:
        """See that there is a token, rightly labelled, for the `fs.defaultFS` of `site`."""
        names = await TokenService.of(site, list(await name_node.urls()))
        own = await name_node.session.own_token()
        held = [
            credentials.tokens.pop(alias)
            for alias, token in list(credentials.tokens.items())
            if token.kind in HDFS_KINDS and (token.service in names.aliases or token == own)
        ]
        # The last is the job's own, if it was given one.
        if token := held[-1] if held else await self._fetch(site, name_node, job):
            _refuse_if_of_httpfs(token)
            credentials.add_token(names.relabel(token))

    async def _provide_other(self, credentials: Credentials, job: Configuration, uri: str) -> None:
        if not re.match(r"hdfs://[^/]", uri, re.IGNORECASE):
            scheme = uri.partition(":")[0]
            raise UnsupportedError(
                f"{OTHER_SERVERS} names a file system at {scheme}:, and tokens can be fetched "
                "only for hdfs://<nameservice or host>.",
                "Add that one's token to job.credentials.",
            )
        site = addresses.with_file_system(job, uri)

        async def urls() -> list[str]:
            return addresses.webhdfs_urls(site)

        advice = "Describe it in `conf` as a nameservice, or add its token to job.credentials."
        await self._provide(credentials, site, Service(self._session, uri, urls, advice), job)

    async def _fetch(
        self, site: Configuration, name_node: Service, job: Configuration
    ) -> Token | None:
        host = httpx.URL(site["fs.defaultFS"]).host
        unrenewed = job.get_trimmed_strings(f"{OTHER_SERVERS}.token-renewal.exclude")
        token = await fetch_token(name_node, "" if host in unrenewed else await self._principal())
        if token and not token.service and not is_secure(job):
            return None  # HttpFS gives its own tokens even where security is off
        return token and _refuse_if_of_httpfs(token)

    async def _find_principal(self) -> str:
        """The renewer. With none, YARN leaves the token alone, and it lasts a day."""
        yarn, site = self._resource_manager, self._site
        principal = site.get(RM_PRINCIPAL, "").strip() or await yarn.get_setting(RM_PRINCIPAL)
        urls = addresses.resource_manager_urls(site) or await yarn.service.urls()
        return principal.replace("/_HOST", f"/{httpx.URL(urls[0]).host}")


def _refuse_if_of_httpfs(token: Token) -> Token:
    if not token.service:
        raise AuthenticationError(
            "The token for HDFS is HttpFS's own, which the NameNode would refuse from a job.",
            Advice(
                "Pass the NameNode's address as {webhdfs=}, or add a token from it to "
                "job.credentials."
            ),
        )
    return token


def hdfs_token(get_conf: Callable[[], Awaitable[Configuration]], urls: Urls) -> TokenChoice:
    """The choice for the NameNodes at `urls`."""

    async def services() -> Collection[str]:
        return (await TokenService.of(await get_conf(), await urls())).aliases

    return _choice(HDFS_KINDS, Shared(services, keep=True), lambda token: [token.service])


def resource_manager_token(urls: Urls) -> TokenChoice:
    """The choice for the ResourceManagers at `urls`, whose RPC ports are not yet known."""

    async def hosts() -> Collection[str]:
        named = [f"{httpx.URL(url).host}:" for url in await urls()]
        return {*named, *[await by_ip(host) for host in named]}

    def hosts_of(token: Token) -> list[str]:
        return [address.rpartition(":")[0] + ":" for address in token.service.split(",")]

    return _choice([RM_TOKEN], Shared(hosts, keep=True), hosts_of)


async def resource_manager_service(conf: Configuration) -> str:
    """The label under which Java's clients look for the ResourceManager's token."""
    named = addresses.resource_manager_rpc_addresses(conf)
    return ",".join([(uses_ip(conf) and await by_ip(each)) or each for each in named])


def _choice(
    kinds: Collection[str],
    our_names: Callable[[], Awaitable[Collection[str]]],
    names_of: Callable[[Token], list[str]],
) -> TokenChoice:
    async def choose(credentials: Credentials) -> Token | None:
        tokens = [token for token in credentials.tokens.values() if token.kind in kinds]
        # A lone token is taken whatever its label, which from outside often cannot be checked.
        if len({token.identifier for token in tokens}) > 1:
            ours = await our_names()
            tokens = [token for token in tokens if any(name in ours for name in names_of(token))]
        return tokens[0] if tokens else None

    return choose

"""Choosing, among the tokens that a client holds, the one for each of its cluster's servers."""

from collections.abc import Awaitable, Callable, Collection

import httpx

from aioyarnmr.concurrency import Shared
from aioyarnmr.conf import Configuration, addresses
from aioyarnmr.hdfs.tokens import TokenService, by_ip, uses_ip
from aioyarnmr.http.session import TokenChoice
from aioyarnmr.models.credentials import HDFS_KINDS, RM_TOKEN, Credentials, Token

Urls = Callable[[], Awaitable[list[str]]]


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

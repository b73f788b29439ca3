"""The superuser's few HTTP calls: whether a daemon is ready, and the folders that jobs need."""

import base64
import hmac
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx
from anyio.to_thread import run_sync

from aioyarnmr.errors import SandboxError
from aioyarnmr.http.connections import HEADERS, csrf_headers

from .plan import SUPERUSER, ZONE_KEY, Plan, kind_of, principal

_FILE_SYSTEM = "NameNode,name=FSNamesystemState"
# Left to the history server, these would be closed to ordinary users.
_SHARED_FOLDERS = (
    "/tmp",
    "/tmp/hadoop-yarn",
    "/tmp/hadoop-yarn/staging",
    "/tmp/hadoop-yarn/staging/history",
)


class Admin:
    """Talks to the daemons of one sandbox as its superuser."""

    def __init__(self, plan: Plan, http: httpx.AsyncClient) -> None:
        self._plan = plan
        self._http = http

    async def is_ready(self, daemon: str) -> bool:
        """Tell whether a daemon serves requests, and a worker has joined its master."""
        try:
            return await self._probe(daemon)
        except (httpx.HTTPError, ValueError, LookupError):
            return False  # a daemon opens its port some time before it has all of its pages

    async def is_active(self, daemon: str) -> bool:
        """Tell whether this NameNode or ResourceManager is the one in charge."""
        try:
            return await self._state(daemon) == "active"
        except (httpx.HTTPError, ValueError, LookupError):
            return False

    async def make_folders(self) -> None:
        """Create the shared folders and the users' homes."""
        for path in _SHARED_FOLDERS:
            await self._put(path, op="MKDIRS")
            await self._put(path, op="SETPERMISSION", permission="1777")
        for user in self._plan.users:
            await self._put(f"/user/{user}", op="MKDIRS")
            await self._put(f"/user/{user}", op="SETOWNER", owner=user, group="users")

    async def make_key(self) -> None:
        """Create the key of the encryption zones."""
        try:
            await self._request("POST", "kms", "/kms/v1/keys", {}, {"name": ZONE_KEY})
        except httpx.HTTPError as error:
            raise SandboxError(f"The sandbox could not make a key in its KMS: {error!r}") from error

    async def _probe(self, daemon: str) -> bool:
        match kind_of(daemon):
            case "datanode":
                node = await self._bean(daemon, "DataNode,name=DataNodeInfo")
                hdfs = await self._bean(await self._active("namenode"), _FILE_SYSTEM)
                return (
                    '"RUNNING"' in node["BPServiceActorInfo"]
                    and hdfs["NumLiveDataNodes"] > 0
                    and hdfs["FSState"] == "Operational"
                )
            case "nodemanager":
                node = (await self._get(daemon, "/ws/v1/node/info"))["nodeInfo"]
                path = f"/ws/v1/cluster/nodes/{self._plan.address(f'{daemon}.rpc')}"
                seen = (await self._get(await self._active("resourcemanager"), path))["node"]
                # For minutes after a crash, the ResourceManager takes the old process for alive.
                is_this_one = seen["lastHealthUpdate"] >= node["nmStartupTime"]
                return bool(seen["state"] == "RUNNING" and is_this_one)
            case "kms":
                return isinstance(await self._get(daemon, "/kms/v1/keys/names"), list)
            case "history":
                return bool(await self._get(daemon, "/ws/v1/history/info"))
            case "proxy":  # it has no page of its own, and any reply will do
                return bool(await self._http.get(self._plan.url(daemon)))
            case "httpfs":
                return bool(await self._get(daemon, "/webhdfs/v1/", op="GETHOMEDIRECTORY"))
        return await self._state(daemon) == "active" or (
            self._plan.ha and await self._state(daemon) == "standby"
        )

    async def _state(self, daemon: str) -> str:
        if daemon.startswith("namenode"):
            return str((await self._bean(daemon, "NameNode,name=NameNodeStatus"))["State"])
        info = await self._get(daemon, "/ws/v1/cluster/info")
        return str(info["clusterInfo"]["haState"]).lower()

    async def _active(self, master: str) -> str:
        first, *others = self._plan.replicas(master)
        return others[0] if others and not await self.is_active(first) else first

    async def _bean(self, daemon: str, name: str) -> Any:
        return (await self._get(daemon, "/jmx", qry=f"Hadoop:service={name}"))["beans"][0]

    async def _get(self, daemon: str, path: str, **query: str) -> Any:
        return (await self._request("GET", daemon, path, query)).json()

    async def _put(self, path: str, **query: str) -> None:
        try:
            await self._request("PUT", "namenode", f"/webhdfs/v1{path}", query)
        except httpx.HTTPError as error:
            raise SandboxError(f"The sandbox could not set up {path} in HDFS: {error!r}") from error

    async def _request(
        self, method: str, daemon: str, path: str, query: dict[str, str], json: object = None
    ) -> httpx.Response:
        headers = HEADERS | csrf_headers(self._plan.conf)
        if self._plan.kerberos:
            headers["Cookie"] = _cookie(self._plan, daemon)
        else:
            query["user.name"] = SUPERUSER
        url = self._plan.url(daemon) + path
        response = await self._http.request(method, url, params=query, headers=headers, json=json)
        return response.raise_for_status()


@asynccontextmanager
async def administer(plan: Plan) -> AsyncIterator[Admin]:
    """Connect as the superuser."""

    def connect() -> httpx.AsyncClient:
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if plan.tls:
            trust.load_verify_locations(plan.ca_file)
        return httpx.AsyncClient(verify=trust, timeout=30, trust_env=False)

    async with await run_sync(connect) as http:
        yield Admin(plan, http)


def _cookie(plan: Plan, daemon: str) -> str:
    """Sign the superuser in with the sandbox's own secret, so that starting needs no GSSAPI."""
    expiry = int((time.time() + plan.timeout) * 1000)
    # The daemons that also take delegation tokens give their cookies another type.
    kind = "kerberos-dt" if daemon.startswith(("resourcemanager", "httpfs", "kms")) else "kerberos"
    token = f"u={SUPERUSER}&p={principal(SUPERUSER)}&t={kind}&e={expiry}"
    signature = base64.b64encode(hmac.digest(plan.secret.encode(), token.encode(), "sha256"))
    return f'hadoop.auth="{token}&s={signature.decode()}"'

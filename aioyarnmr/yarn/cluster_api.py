"""The part of the ResourceManager's REST API that is about nodes, queues, totals and tokens."""

import asyncio
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from aioyarnmr.errors import RemoteError, UnsupportedError
from aioyarnmr.http.redaction import RENEWED_TOKEN_HEADER
from aioyarnmr.http.replies import read_json
from aioyarnmr.http.service import Service
from aioyarnmr.models.applications import ApplicationState
from aioyarnmr.models.cluster import ClusterInfo, ClusterMetrics, Node, Queue
from aioyarnmr.models.credentials import Token
from aioyarnmr.models.reply import Reply, as_list
from aioyarnmr.yarn.queues import root_queue

ROOT = "/ws/v1/cluster"
RM_PRINCIPAL = "yarn.resourcemanager.principal"

R = TypeVar("R", bound=Reply)


class ClusterApi:
    """YARN's nodes, queues, totals and tokens."""

    def __init__(self, service: Service) -> None:
        self.service = service

    async def get_info(self) -> ClusterInfo:
        """The ResourceManager's version and state."""
        # A standby answers /info for itself, but sends the caller of the root on.
        return ClusterInfo.model_validate((await self.service.get_json(ROOT))["clusterInfo"])

    async def get_setting(self, key: str) -> str:
        """One of the ResourceManager's own settings, or `""` if it has none or will not tell."""
        try:
            reply = await self.service.get_json("/conf", {"name": key})
            return str(reply["property"]["value"]).strip()
        except (RemoteError, KeyError):
            return ""

    async def get_metrics(self) -> ClusterMetrics:
        """The cluster's totals."""
        reply = await self.service.get_json(f"{ROOT}/metrics")
        return ClusterMetrics.model_validate(reply["clusterMetrics"])

    async def get_application_statistics(
        self, application_type: str | None = None
    ) -> dict[ApplicationState, int]:
        """How many applications, of one type or of all, are in each state."""
        params = {"applicationTypes": application_type}
        reply = await self.service.get_json(f"{ROOT}/appstatistics", params)
        items = as_list(reply["appStatInfo"], "statItem")
        return {ApplicationState(item["state"]): item["count"] for item in items}

    async def get_nodes(self, states: Iterable[str] = ()) -> list[Node]:
        """The nodes, or those in any of `states`, such as `RUNNING`, `UNHEALTHY` or `LOST`."""
        reply = await self.service.get_json(f"{ROOT}/nodes", {"states": commas(states)})
        return await parse_each(Node, as_list(reply.get("nodes"), "node"))

    async def get_node(self, node_id: str) -> Node:
        """One node, by its `host:port` id."""
        reply = await self.service.get_json(f"{ROOT}/nodes/{segment(node_id)}")
        return Node.model_validate(reply["node"])

    async def update_node_resource(self, node_id: str, *, memory_mb: int, vcores: int) -> None:
        """Change what a node offers, as an administrator. Running containers are left alone."""
        option = {"resource": {"memory": memory_mb, "vCores": vcores}, "overCommitTimeout": -1}
        await self.service.request("POST", f"{ROOT}/nodes/{segment(node_id)}/resource", json=option)

    async def get_root_queue(self) -> Queue:
        """The scheduler's tree of queues."""
        reply = await self.service.get_json(f"{ROOT}/scheduler")
        return root_queue(reply["scheduler"]["schedulerInfo"])

    async def has_queue_access(self, queue: str, operation: str = "SUBMIT_APPLICATIONS") -> bool:
        """Whether this user may `SUBMIT_APPLICATIONS` to a queue, or `ADMINISTER_QUEUE`."""
        params = {"user": self.service.session.user, "queue-acl-type": operation}
        path, xml = f"{ROOT}/queues/{segment(queue)}/access", {"Accept": "application/xml"}
        # Hadoop 3.5 cannot write this reply as JSON.
        reply = await self.service.request("GET", path, params=params, headers=xml)
        return b"<allowed>true</allowed>" in reply.content

    async def get_delegation_token(self, renewer: str) -> Token:
        """A token that stands in for this user's Kerberos ticket at the ResourceManager."""
        reply = await self._about_token("POST", json={"renewer": renewer})
        return Token.from_url_string((await read_json(reply))["token"])

    async def renew_delegation_token(self, token: Token) -> datetime:
        """As its renewer, make a token last longer, and return when it will now expire."""
        reply = await read_json(await self._about_token("POST", "/expiration", token))
        return datetime.fromtimestamp(int(reply["expiration-time"]) / 1000, UTC)

    async def cancel_delegation_token(self, token: Token) -> None:
        """As its owner or renewer, make a token worthless."""
        await self._about_token("DELETE", token=token)

    async def _about_token(
        self, method: str, part: str = "", token: Token | None = None, json: object = None
    ) -> httpx.Response:
        headers = {RENEWED_TOKEN_HEADER: token.to_url_string()} if token else {}
        try:
            path = f"{ROOT}/delegation-token{part}"
            return await self.service.request(method, path, headers=headers, json=json)
        except RemoteError as error:
            if "Delegation token operations" in error.detail:
                raise UnsupportedError(
                    f"This takes a Kerberos ticket, on a cluster that asks for one: {error.detail}"
                ) from error
            raise


async def parse_each(model: type[R], items: Iterable[Any]) -> list[R]:
    """Typed replies from a list that may be too long to parse in one turn of the loop."""
    parsed = []
    for item in items:
        parsed.append(model.model_validate(item))
        await asyncio.sleep(0)
    return parsed


def commas(items: Iterable[str]) -> str | None:
    """A list as YARN's filters take it."""
    return (items if isinstance(items, str) else ",".join(items)) or None


def segment(text: str) -> str:
    """`text` as one part of a URL's path."""
    return quote(text, safe="") if text.strip(".") else "%2E" * len(text)

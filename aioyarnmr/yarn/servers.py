"""The servers of one YARN cluster, as one user reaches them."""

import re
from dataclasses import dataclass

from aioyarnmr.conf import Configuration
from aioyarnmr.conf.addresses import node_scheme
from aioyarnmr.errors import Advice
from aioyarnmr.hdfs import FileSystem, WebHdfs
from aioyarnmr.http.service import Service
from aioyarnmr.http.session import Session
from aioyarnmr.yarn.resource_manager import ResourceMgrDelegate


@dataclass(frozen=True)
class Servers:
    """`proxy` leads to running ApplicationMasters, and `history` to the history server."""

    session: Session
    conf: Configuration
    fs: FileSystem
    resource_manager: ResourceMgrDelegate
    proxy: Service
    history: Service
    hdfs: WebHdfs
    is_behind_gateway: bool

    async def get_user(self) -> str:
        """The short name under which the user's jobs run."""
        return await self.hdfs.get_user()

    def node(self, address: str) -> Service:
        """The NodeManager at `host:port`. Anything else gives a service with no address.

        So does a node behind a gateway, unless `hosts` says how to reach it.
        """

        async def urls() -> list[str]:
            if not re.fullmatch(r"[\w.:\[\]-]+:\d{1,5}", address):
                return []
            hosts = self.session.connections.options.hosts or {}
            if self.is_behind_gateway and not {address, address.rpartition(":")[0]} & set(hosts):
                return []
            return [f"{node_scheme(self.conf)}://{address}"]

        advice = Advice("If this machine knows it by another address, map it in {hosts=}.")
        return Service(self.session, "NodeManager", urls, advice)

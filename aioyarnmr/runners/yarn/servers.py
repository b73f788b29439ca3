"""The servers of one YARN cluster, as one user reaches them."""

import re
from dataclasses import dataclass

from aioyarnmr.conf import Configuration
from aioyarnmr.conf.addresses import node_scheme
from aioyarnmr.hdfs import FileSystem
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

    def node(self, address: str) -> Service:
        """The NodeManager at `host:port`. Anything else gives a service with no address."""

        async def urls() -> list[str]:
            is_address = re.fullmatch(r"[\w.:\[\]-]+:\d{1,5}", address)
            return [f"{node_scheme(self.conf)}://{address}"] if is_address else []

        advice = "If this machine knows it by another address, pass hosts={...} to Cluster."
        return Service(self.session, "NodeManager", urls, advice)

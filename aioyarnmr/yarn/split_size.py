"""How much a Python map should read, given the cores that the cluster really has."""

import math
from contextlib import suppress

from aioyarnmr.concurrency import gather, within
from aioyarnmr.errors import AioYarnMRError
from aioyarnmr.models.cluster import Node
from aioyarnmr.runners.protocol import USUAL_SPLIT
from aioyarnmr.yarn.servers import Servers

_BLOCK = 128 * 2**20
_LARGEST_SPLIT = 512 * 2**20  # a word count takes under a minute on it, which a retry then loses
_REPLICAS = 3
_NODE_SECONDS = 1


async def choose_split_size(servers: Servers, input_bytes: int) -> int:
    """Each map costs the start of a JVM, so maps grow once they would outnumber the cores."""
    if input_bytes <= 2 * USUAL_SPLIT:
        return USUAL_SPLIT
    metrics = await servers.resource_manager.get_metrics()
    if metrics.active_nodes > _REPLICAS:
        # A split longer than a block would lie on several nodes.
        return _BLOCK if input_bytes >= metrics.total_vcores * _BLOCK else USUAL_SPLIT
    nodes = await servers.resource_manager.get_nodes(["RUNNING"])
    cores = sum(await gather(*(_count_cores(servers, node) for node in nodes)))
    if not cores:
        return USUAL_SPLIT
    waves = math.ceil(input_bytes / (cores * _LARGEST_SPLIT))
    return max(math.ceil(input_bytes / (cores * waves)), USUAL_SPLIT)


async def _count_cores(servers: Servers, node: Node) -> int:
    """A node may offer more virtual cores than it has processors."""
    offered, manager = node.used_vcores + node.available_vcores, servers.node(node.http_address)
    query = {"get": "java.lang:type=OperatingSystem::AvailableProcessors"}
    with suppress(AioYarnMRError, LookupError):  # a firewall, or a page for administrators only
        answer = manager.get_json("/jmx", query, retry=False)
        beans = (await within(_NODE_SECONDS, manager.name, answer))["beans"]
        return min(offered, int(beans[0]["AvailableProcessors"]))
    return offered

"""Through Knox. Usage: python gateway.py https://knox:8443/gateway/default hdfs://warehouse"""

import asyncio
import os
import sys

from aioyarnmr import Cluster


async def main(topology: str, default_fs: str) -> None:
    async with Cluster(
        f"{topology}/resourcemanager",
        history=f"{topology}/jobhistory",
        auth=("alice", os.environ["KNOX_PASSWORD"]),
        conf={"fs.defaultFS": default_fs, "mapreduce.framework.name": "yarn"},
    ) as cluster:
        status = await cluster.get_cluster_status()
        print(f"{status.active_nodes} node(s); home is {await cluster.fs.resolve('.')}")


asyncio.run(main(*sys.argv[1:]))

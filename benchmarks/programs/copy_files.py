"""One copy, timed without start-up. Arguments: the client, up or down, URL, source and target."""

import asyncio
import json
import os
import sys
import time
from urllib.parse import urlsplit

client, direction, url, source, target = sys.argv[1:]
user = os.environ["HADOOP_USER_NAME"]


def report(started):
    print(json.dumps({"seconds": time.perf_counter() - started}), flush=True)
    sys.stdin.read()


async def with_aioyarnmr():
    from aioyarnmr import Cluster

    async with Cluster(webhdfs=url) as cluster:
        await cluster.fs.stat("/")
        started = time.perf_counter()
        await (cluster.fs.upload if direction == "up" else cluster.fs.download)(source, target)
        report(started)


def with_hdfscli(threads):
    from hdfs import InsecureClient

    hdfs = InsecureClient(url, user)
    hdfs.status("/")
    started = time.perf_counter()
    if direction == "up":
        hdfs.upload(target, source, n_threads=threads)
    else:
        hdfs.download(source, target, n_threads=threads)
    report(started)


def with_fsspec():
    from fsspec.implementations.webhdfs import WebHDFS

    hdfs = WebHDFS(urlsplit(url).hostname, urlsplit(url).port, user=user)
    hdfs.info("/")
    started = time.perf_counter()
    (hdfs.put if direction == "up" else hdfs.get)(source, target)
    report(started)


{
    "aioyarnmr": lambda: asyncio.run(with_aioyarnmr()),
    "hdfscli": lambda: with_hdfscli(1),
    "hdfscli-8": lambda: with_hdfscli(8),
    "fsspec": with_fsspec,
}[client]()

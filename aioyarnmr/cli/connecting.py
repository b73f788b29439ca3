"""From the flags to a `Cluster` and to Hadoop settings."""

from argparse import Namespace
from typing import Any

import anyio

from aioyarnmr.client.cluster import Cluster
from aioyarnmr.conf import Configuration


async def read_settings(args: Namespace) -> Configuration:
    """What `-conf` and `-D` say. As in Hadoop, `-D` wins."""
    conf = Configuration()
    for path in args.conf:
        await anyio.to_thread.run_sync(conf.add_resource, path)
    conf.update(args.settings)
    return conf


async def connect(args: Namespace, **options: Any) -> Cluster:
    """The cluster that the flags name, or else the environment."""
    conf = Configuration()
    if args.conf_dir:
        conf = await anyio.to_thread.run_sync(Configuration.from_dir, args.conf_dir)
    conf.update(await read_settings(args))
    if args.local:
        return Cluster.local(conf)
    if args.timeout:
        options["timeout"] = args.timeout
    return Cluster(
        args.url,
        user=args.user,
        webhdfs=args.webhdfs,
        history=args.history,
        conf=conf,
        hosts=dict(args.hosts),
        verify=args.ca_file or True,
        **options,
    )

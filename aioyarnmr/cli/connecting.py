"""From the flags to a `Cluster` and to Hadoop settings."""

import getpass
import os
from argparse import Namespace
from typing import Any

import anyio

from aioyarnmr.client.cluster import Cluster
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import ConfigurationError
from aioyarnmr.http.auth import Auth, Bearer, Kerberos
from aioyarnmr.http.tls import Cert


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
        auth=_auth(args),
        verify=args.ca_file or True,
        cert=_cert(args),
        **options,
    )


def _auth(args: Namespace) -> Auth | None:
    if args.keytab or args.principal:
        return Kerberos(args.principal, keytab=args.keytab)
    password, token = os.environ.get("AIOYARNMR_PASSWORD"), os.environ.get("AIOYARNMR_TOKEN")
    if password and token:
        raise ConfigurationError("AIOYARNMR_PASSWORD and AIOYARNMR_TOKEN are both set. Unset one.")
    if password:
        return args.user or os.environ.get("HADOOP_USER_NAME") or getpass.getuser(), password
    return Bearer(token) if token else None


def _cert(args: Namespace) -> Cert | None:
    if args.cert:
        return args.cert, args.key or args.cert, os.environ.get("AIOYARNMR_KEY_PASSWORD", "")
    if args.key:
        raise ConfigurationError("--key needs its certificate, in --cert.")
    return None

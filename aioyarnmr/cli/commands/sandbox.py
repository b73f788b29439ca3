"""`sandbox`: a throw-away Hadoop, for as long as the command runs."""

import asyncio
import shlex
from argparse import Namespace
from contextlib import suppress

import anyio

from aioyarnmr.cli.output import answer, say
from aioyarnmr.testing.distribution import DEFAULT_VERSION
from aioyarnmr.testing.sandbox import Sandbox


async def sandbox(args: Namespace) -> None:
    options = {name: getattr(args, name) for name in ("kerberos", "tls", "ha", "httpfs")}
    if args.user:
        options["user"] = args.user
    hadoop = Sandbox(
        version=args.hadoop or DEFAULT_VERSION,
        hadoop_home=args.hadoop_home,
        conf=dict(args.settings),
        **options,
    )
    say("Starting Hadoop ...")
    async with hadoop:
        variables = _environment(hadoop, args)
        places = {
            "url": hadoop.url,
            "webhdfs": hadoop.webhdfs_url,
            "history": hadoop.history_url,
            **({"httpfs": hadoop.httpfs_url} if args.httpfs else {}),
            "conf_dir": str(hadoop.conf_dir),
            "examples_jar": str(hadoop.examples_jar),
            "logs": str(hadoop.folder / "logs"),
        }
        lines = [f"# {name:13} {place}" for name, place in places.items()]
        lines += [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
        if args.kerberos:
            lines.append(shlex.join(["kinit", "-kt", str(hadoop.keytab), hadoop.principal()]))
        with suppress(asyncio.CancelledError):  # that is how it is meant to end
            answer(args.json, {**places, "environment": variables}, lines)
            say(f"Hadoop {hadoop.version} is ready. Ctrl-C stops it and removes all its files.")
            await anyio.sleep_forever()
        say("\nStopping Hadoop ...")


def _environment(hadoop: Sandbox, args: Namespace) -> dict[str, str]:
    variables = {
        "AIOYARNMR_URL": ",".join(hadoop.urls),
        "HADOOP_USER_NAME": hadoop.user,
        "AIOYARNMR_SANDBOX": str(hadoop.folder),
    }
    if args.tls:
        variables["SSL_CERT_FILE"] = str(hadoop.ca_file)
    if args.kerberos:
        variables["KRB5_CONFIG"] = str(hadoop.krb5_conf)
    return variables

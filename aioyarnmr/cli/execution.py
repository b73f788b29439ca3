"""Running a parsed command, and turning however it ends into an exit code."""

import asyncio
import logging
import signal
from argparse import Namespace
from contextlib import suppress
from importlib import import_module

from aioyarnmr import errors
from aioyarnmr.cli.connecting import connect
from aioyarnmr.cli.output import complain

FAILED, MISUSED, NO_CLUSTER = 1, 2, 3
TERMINATED = 128 + signal.SIGTERM

_MISUSE = (errors.ConfigurationError, errors.JobDefinitionError, errors.UnsupportedError)


def execute(args: Namespace) -> int:
    """The exit code of the command that `args` stands for."""
    if args.debug:
        logging.basicConfig(format="%(relativeCreated)6d ms  %(message)s")
        logging.getLogger("aioyarnmr").setLevel(logging.DEBUG)
    try:
        return asyncio.run(_call(args))
    except asyncio.CancelledError:
        return TERMINATED
    except errors.AioYarnMRError as error:
        if args.debug:
            raise
        complain(error)
        if isinstance(error, errors.RequestError):
            return NO_CLUSTER
        return MISUSED if isinstance(error, _MISUSE) else FAILED


async def _call(args: Namespace) -> int:
    module, _, name = args.handler.partition(":")
    handler = getattr(import_module(f"aioyarnmr.cli.commands.{module}"), name)
    if task := asyncio.current_task():
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    if not args.connects:
        return await handler(args) or 0
    async with await connect(args) as cluster:
        return await handler(cluster, args) or 0

"""Run in Airflow's environment: prints how hooks and many triggers behave, as JSON."""

import asyncio
import json
import logging
import os
import re
import sys

from aioyarnmr import ConfigurationError
from aioyarnmr.airflow import MapReduceHook, MapReduceTrigger, hook

polls = []


class Recorder(logging.Handler):
    def emit(self, record):
        if re.search(r"/cluster/apps(\s|\?|:|$)", record.getMessage()):
            polls.append(record.created)


async def first_event(trigger):
    return [event.payload async for event in trigger.run()]


async def wait_for(job_id):
    logger = logging.getLogger("aioyarnmr.http")
    logger.handlers, logger.propagate = [Recorder()], False
    logger.setLevel(logging.DEBUG)
    triggers = [MapReduceTrigger("mapreduce_default", job_id) for _ in range(500)]
    waits = [asyncio.create_task(first_event(trigger)) for trigger in triggers]
    async with asyncio.timeout(120):
        while len(polls) < 20:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    clusters, rate = len(hook._shared), (len(polls) - 1) / (polls[-1] - polls[0])
    await triggers[0].on_kill()
    states = {event["state"] for [event] in await asyncio.gather(*waits)}
    return {"clusters": [clusters, len(hook._shared)], "rate": rate, "states": [*states]}


def connect(connection):
    os.environ["AIRFLOW_CONN_OTHER"] = connection
    try:
        return repr(MapReduceHook("other").get_conn())
    except ConfigurationError as error:
        return str(error)


seen = asyncio.run(wait_for(sys.argv[1]))
seen["tested"] = MapReduceHook().test_connection()
seen["connections"] = [connect(connection) for connection in sys.argv[2:]]
print(json.dumps(seen))

"""Run in Airflow's environment: prints how hooks and many triggers behave, as JSON."""

import asyncio
import json
import logging
import os
import sys

from aioyarnmr import ConfigurationError
from aioyarnmr.airflow import MapReduceHook, MapReduceTrigger, hook

requests = []


class Recorder(logging.Handler):
    def emit(self, record):
        requests.append(record.getMessage())


async def first_event(trigger):
    return [event.payload async for event in trigger.run()]


async def wait_for(job_id):
    logger = logging.getLogger("aioyarnmr.http")
    logger.handlers, logger.propagate = [Recorder()], False
    logger.setLevel(logging.DEBUG)
    triggers = [MapReduceTrigger("mapreduce_default", job_id) for _ in range(100)]
    waits = [asyncio.create_task(first_event(trigger)) for trigger in triggers]
    async with asyncio.timeout(120):
        while sum(hook._sharers.values()) < len(triggers):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    clusters = len(hook._shared)
    await asyncio.sleep(2)
    requests.clear()
    await asyncio.sleep(2)
    polls = sum("finishedTimeBegin" in line or "/cluster/apps " in line for line in requests)
    await triggers[0].on_kill()
    states = {event["state"] for [event] in await asyncio.gather(*waits)}
    return {"clusters": [clusters, len(hook._shared)], "polls": polls, "states": [*states]}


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

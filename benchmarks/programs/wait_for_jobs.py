"""Waits for every parked job while a few are killed. Arguments: the ResourceManager's URL."""

import asyncio
import json
import random
import sys
import time
from statistics import median

from yarn_api_client import ResourceManager

from aioyarnmr import Cluster

QUIET_SECONDS = 10
KILLS = 20


def round_with_yarn_api_client(url, jobs):
    peer = ResourceManager([url])
    started = time.perf_counter()
    for job in jobs:
        assert peer.cluster_application_state(job.id.application_id).data["state"] == "ACCEPTED"
    return time.perf_counter() - started


async def main(url):
    requests = []
    async with Cluster(on_request=requests.append) as cluster, Cluster() as killer:
        jobs = await cluster.get_all_jobs(states=["PREP"])
        peer_seconds = await asyncio.to_thread(round_with_yarn_api_client, url, jobs)
        waits = {job: asyncio.create_task(job.wait_for_completion()) for job in jobs}
        await asyncio.sleep(1)
        requests.clear()
        await asyncio.sleep(QUIET_SECONDS)
        quiet = list(requests)

        lags, chance = [], random.Random(1)
        for job in chance.sample(jobs, KILLS):
            await asyncio.sleep(chance.random() / 2)
            killing = asyncio.create_task(
                killer.resource_manager.kill_application(job.id.application_id)
            )
            assert not await waits[job]
            lags.append(time.time() - (await killing).finished_time.timestamp())
        figures = {
            "jobs": len(jobs),
            "requests_a_second": len(quiet) / QUIET_SECONDS,
            "round_seconds": median(request.seconds for request in quiet),
            "peer_round_seconds": peer_seconds,
            "lag": median(lags),
            "worst_lag": max(lags),
        }
        print(json.dumps(figures), flush=True)
        sys.stdin.read()


asyncio.run(main(*sys.argv[1:]))

"""Total 90 days of sales, 8 at a time. A second run does only the days that are missing.

AIOYARNMR_URL=http://rm.example.com:8088 python backfill.py /data
"""

import asyncio
import sys
from datetime import date, timedelta

from aioyarnmr import Cluster, Job, run_jobs

DAYS = [date(2025, 1, 1) + timedelta(days=number) for number in range(90)]


def sale(line):
    item, cents = line.split(",")
    yield item, int(cents)


def total(item, cents):
    yield item, sum(cents)


async def backfill(cluster, data):
    """Returns the jobs that failed, each with its error."""
    jobs = [
        Job(
            cluster,
            name=f"sales of {day}",
            inputs=[f"{data}/sales/{day}.csv"],
            output=f"{data}/totals/{day}",
            mapper=sale,
            reducer=total,
        )
        for day in DAYS
        if not await cluster.fs.exists(f"{data}/totals/{day}/_SUCCESS")
    ]
    return [outcome async for outcome in run_jobs(jobs, limit=8, verbose=True) if outcome.error]


async def main(data):
    async with Cluster() as cluster:
        failures = await backfill(cluster, data)
    for failure in failures:
        print(f"{failure.job.name}: {failure.error}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1])))

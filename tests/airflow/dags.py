"""The DAGs that the tests run."""

import os
from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG

from aioyarnmr import Command
from aioyarnmr.airflow import MapReduceOperator

DATA = os.environ["DATA"]
START = datetime(2025, 1, 1, tzinfo=UTC)


def words(line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


def fail(line):
    raise ValueError("no such shop")


def task(name, job, **options):
    common = {"inputs": [f"{DATA}/in.txt"], "output": f"{DATA}/{name}/{{{{ ds }}}}", "name": name}
    return MapReduceOperator(task_id=name, job={**common, "overwrite": True, **job}, **options)


with DAG("quick", start_date=START, schedule=None, params={"word": "it's; $HOME"}):
    task("count", {"mapper": words, "reducer": total}, deferrable=True)
    task("broken", {"mapper": fail, "max_map_attempts": 1})
    echo = Command(["bash", "-c", 'cat > /dev/null; echo "$0"', "{{ params.word }}"])
    task("command", {"mapper": echo, "conf": {"mapreduce.job.maps": 1}})

# These jobs wait in a queue with no room, until a test moves them out of it.
PARKED = {"mapper": words, "reducer": total, "queue": "parked"}

with DAG("daily", start_date=START, schedule="@daily", catchup=False):
    task("crashed", PARKED, retries=1, retry_delay=timedelta(seconds=1))
    task("killed", PARKED)
    task("deferred", PARKED, deferrable=True)
    task("deferred_killed", PARKED, deferrable=True)
    task("late", PARKED, execution_timeout=timedelta(seconds=15))
    task("deferred_late", PARKED, deferrable=True, execution_timeout=timedelta(seconds=15))

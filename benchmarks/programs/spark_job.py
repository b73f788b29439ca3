"""PySpark on YARN, at its best. Arguments: a function below, the output, and the inputs.

It prints "written" as soon as the output is, so that stopping the session is not timed. `warm`
does another function's work twice, and prints how long the second time took.
"""

import json
import os
import sys
import time
from operator import add
from pathlib import Path

import pyspark
import table_work
import work
from pyspark import cloudpickle
from pyspark.sql import SparkSession, functions

LOOPBACK = "127.0.0.1"
CLOSE = "spark.hadoop.dfs.client.block.write.locateFollowingBlock"
SETTINGS = {
    "spark.yarn.jars": f"local:{Path(pyspark.__file__).parent}/jars/*",  # so it uploads none
    "spark.executor.instances": 1,
    "spark.executor.cores": os.cpu_count(),
    "spark.sql.shuffle.partitions": os.cpu_count(),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": table_work.BATCH_ROWS,
    f"{CLOSE}.initial.delay.ms": 5,
    f"{CLOSE}.retries": 12,
    "spark.driver.host": LOOPBACK,
    "spark.executorEnv.SPARK_LOCAL_IP": LOOPBACK,
    "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": LOOPBACK,
}


def words(spark, output, source):
    """The lines are those that aioyarnmr writes, apart from how JSON is spelt."""
    pairs = spark.sparkContext.textFile(source).flatMap(work.words)
    counts = pairs.reduceByKey(add, os.cpu_count())
    counts.map(lambda pair: f"{json.dumps(pair[0])}\t{pair[1]}").saveAsTextFile(output)


def warm(spark, output, name, *sources):
    globals()[name](spark, f"{output}-first", *sources)
    started = time.perf_counter()
    globals()[name](spark, output, *sources)
    print(json.dumps({"seconds": time.perf_counter() - started}), flush=True)


def batch(spark, output, orders):
    def revenue(batches):
        for each in batches:
            yield from table_work.revenue(each).to_batches()

    rows = spark.read.parquet(orders).select("shop", "cents", "items")
    sums = rows.mapInArrow(revenue, "shop long, cents long")
    sums.groupBy("shop").agg(functions.sum("cents").alias("cents")).write.parquet(output)


def sql(spark, output, orders):
    cents = functions.sum(functions.col("cents") * functions.col("items")).alias("cents")
    spark.read.parquet(orders).groupBy("shop").agg(cents).write.parquet(output)


def join(spark, output, orders, shops):
    towns = spark.read.csv(shops, schema="shop long, town string", header=True)
    rows = spark.read.parquet(orders).join(functions.broadcast(towns), "shop")
    rows.select("order", "shop", "cents", "town").write.partitionBy("town").parquet(output)


def main(name, *paths):
    for module in (work, table_work):
        cloudpickle.register_pickle_by_value(module)
    os.environ.update(SPARK_LOCAL_IP=LOOPBACK, PYSPARK_PYTHON=sys.executable)
    with SparkSession.builder.master("yarn").config(map=SETTINGS).getOrCreate() as spark:
        globals()[name](spark, *paths)
        print("written", flush=True)


main(*sys.argv[1:])

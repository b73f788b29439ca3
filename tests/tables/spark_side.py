"""Run by PySpark's own Python. Arguments: a folder on HDFS, and a pickle of the rows.

It writes the rows under `theirs`, and prints those that it finds under `ours`, pickled.
"""

import os
import pickle
import sys
import time
from datetime import UTC

from pyspark.sql import SparkSession

SCHEMA = """
    id long, name string, price decimal(10,2), day date, at timestamp, tags array<string>,
    address struct<street: string, floors: array<int>>, stock map<string, long>, raw binary,
    ratio double, open boolean, town string
"""
FLAT = ["id", "name", "price", "day", "at", "ratio", "open", "town"]


def as_dicts(frame):
    rows = [row.asDict(recursive=True) for row in frame.collect()]
    return [row | {"at": row["at"] and row["at"].replace(tzinfo=UTC)} for row in rows]


os.environ.update(TZ="UTC", SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
time.tzset()
folder, rows = sys.argv[1], pickle.loads(bytes.fromhex(sys.argv[2]))
settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
    frame = spark.createDataFrame(rows, SCHEMA)
    frame.write.partitionBy("town").parquet(f"{folder}/theirs/parquet")
    frame.write.partitionBy("town").orc(f"{folder}/theirs/orc")
    flat = frame.select(FLAT)
    options = {"nullValue": "NULL", "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"}
    flat.write.partitionBy("town").csv(f"{folder}/theirs/csv", header=True, **options)

    found = {
        "parquet": as_dicts(spark.read.parquet(f"{folder}/ours/parquet")),
        "inferred": as_dicts(spark.read.parquet(f"{folder}/ours/inferred")),
        "orc": as_dicts(spark.read.orc(f"{folder}/ours/orc")),
        "csv": as_dicts(
            spark.read.csv(
                f"{folder}/ours/csv",
                flat.schema,
                header=True,
                escape='"',
                multiLine=True,
                nullValue="NULL",
            )
        ),
        "empty": (lambda empty: (empty.columns, empty.count()))(
            spark.read.parquet(f"{folder}/ours/empty")
        ),
    }
print(pickle.dumps(found).hex())

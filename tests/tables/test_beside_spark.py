"""PySpark reads what we write, and we read what it writes. It is installed on first use."""

import asyncio
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from uv import find_uv_bin

from aioyarnmr import Csv, Orc, Parquet
from tests.tables.tasks import copy, nothing
from tests.tables.warehouse import ROWS, SCHEMA, Warehouse, as_parquet, by

pytestmark = pytest.mark.exhaustive

TOWNS = ["Malmö 100%/a=b:c", None, "x"]
WITH_TOWNS = [row | {"town": town} for row, town in zip(ROWS, TOWNS, strict=True)]
WITH_TOWNS[2] |= {"name": 'a "b", c\\d'}
WHOLE = SCHEMA.append(pa.field("town", pa.string()))
FLAT = pa.schema(field for field in WHOLE if not field.type.num_fields and field.name != "raw")


def _spark_python():
    python = Path(sys.prefix, "other-pythons/spark/bin/python")
    uv = find_uv_bin()
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, python.parents[1]])
    subprocess.run([uv, "pip", "install", "-q", "-p", python, "pyspark>=4"], check=True)
    return python


async def test_both_read_the_same_rows(sandbox, cluster, folder):
    house = Warehouse(cluster, folder)
    source = await house.write({"a": as_parquet(WITH_TOWNS, WHOLE)})

    def write(name, write_as, mapper=copy, columns=None):
        settings = {"output": f"{folder}/ours/{name}", "mapper": mapper, "write_as": write_as}
        return house.run(inputs=[source], read_as=Parquet(columns=columns), **settings)

    await asyncio.gather(
        write("parquet", Parquet(schema=WHOLE, partition_by="town")),
        write("inferred", Parquet(partition_by="town")),
        write("orc", Orc(schema=WHOLE, partition_by="town")),
        write("csv", Csv(schema=FLAT, partition_by="town", null="NULL"), columns=FLAT.names),
        write("empty", Parquet(schema=WHOLE, partition_by="town"), nothing),
    )
    done = await asyncio.to_thread(
        subprocess.run,
        [
            await asyncio.to_thread(_spark_python),
            *(Path(__file__).with_name("spark_side.py"), folder, pickle.dumps(WITH_TOWNS).hex()),
        ],
        env=os.environ
        | {"HADOOP_CONF_DIR": str(sandbox.conf_dir), "HADOOP_USER_NAME": sandbox.user}
        | {"LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    found = pickle.loads(bytes.fromhex(done.stdout.split()[-1]))
    whole = by("id", WITH_TOWNS)
    flat = [{name: row[name] for name in FLAT.names} for row in whole]
    assert found.pop("empty") == (WHOLE.names, 0)
    assert {name: by("id", rows) for name, rows in found.items()} == {
        **dict.fromkeys(["parquet", "inferred", "orc"], whole),
        "csv": flat,
    }

    # Spark's ORC timestamps have no zone.
    formats = Parquet(), Orc(schema={"at": WHOLE.field("at").type})
    read = await asyncio.gather(
        *(
            house.values(inputs=[f"{folder}/theirs/{each.name}"], read_as=each, mapper=copy)
            for each in (*formats, Csv(schema=FLAT, escape="\\", null="NULL"))
        )
    )
    assert [by("id", rows) for rows in read] == [whole, whole, flat]

"""Tables as other programs write them, and jobs on them, on either runner."""

import io
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from aioyarnmr import Csv, Input, Job, JobFailedError, Parquet
from tests.tables.tasks import join, order, shop

SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "name": pa.string(),
        "price": pa.decimal128(10, 2),
        "day": pa.date32(),
        "at": pa.timestamp("us", "UTC"),
        "tags": pa.list_(pa.string()),
        "address": pa.struct({"street": pa.string(), "floors": pa.list_(pa.int32())}),
        "stock": pa.map_(pa.string(), pa.int64()),
        "raw": pa.binary(),
        "ratio": pa.float64(),
        "open": pa.bool_(),
    }
)
ROWS = [
    {
        "id": 2**53 + 1,
        "name": "Malmö\n🙂",
        "price": Decimal("-12.30"),
        "day": date(1999, 12, 31),
        "at": datetime(2026, 12, 1, 23, 59, 59, 123456, UTC),
        "tags": ["a", None, ""],
        "address": {"street": None, "floors": [1, 2]},
        "stock": {"tea": 3, "jam": None},
        "raw": b"\0\xff",
        "ratio": 0.1,
        "open": True,
    },
    dict.fromkeys(SCHEMA.names) | {"id": 2},
    dict.fromkeys(SCHEMA.names) | {"id": 3, "name": "", "tags": [], "stock": {}, "open": False},
]


PARTED = SCHEMA.append(pa.field("part", pa.string()))
MANY = [ROWS[n * n % 7 % 3] | {"id": n, "part": f"p{n % 3}"} for n in range(5000)]


def _table(rows, schema):
    return rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows, schema)


def as_parquet(rows, schema=None, **options):
    parquet.write_table(_table(rows, schema), file := io.BytesIO(), **options)
    return file.getvalue()


def as_orc(rows, schema=None, **options):
    orc.write_table(_table(rows, schema), file := pa.BufferOutputStream(), **options)
    return file.getvalue().to_pybytes()


def as_avro(rows, fields, **options):
    fields = [{"name": name, "type": kind} for name, kind in fields.items()]
    schema = {"type": "record", "name": "row", "fields": fields}
    fastavro.writer(file := io.BytesIO(), schema, rows, **options)
    return file.getvalue()


def _optional(kind, **more):
    return ["null", {"type": kind, **more} if more else kind]


AVRO_FIELDS = {
    "id": "long",
    "name": _optional("string"),
    "price": _optional("bytes", logicalType="decimal", precision=10, scale=2),
    "day": _optional("int", logicalType="date"),
    "at": _optional("long", logicalType="timestamp-micros"),
    "tags": _optional("array", items=_optional("string")),
    "address": _optional(
        "record",
        name="address",
        fields=[
            {"name": "street", "type": _optional("string")},
            {"name": "floors", "type": {"type": "array", "items": "int"}},
        ],
    ),
    "stock": _optional("map", values=_optional("long")),
    "raw": _optional("bytes"),
    "ratio": _optional("double"),
    "open": _optional("boolean"),
}
FILES = {
    "parquet": as_parquet(ROWS, SCHEMA),
    "orc": as_orc(ROWS, SCHEMA),
    "avro": as_avro(ROWS, AVRO_FIELDS, codec="snappy"),
}
NUMBERS = [{"n": n, "text": f"{n * 7919:x}"} for n in range(30_000)]
IN_PARTS = {
    "parquet": as_parquet(NUMBERS, row_group_size=1100),
    "orc": as_orc(NUMBERS, stripe_size=16_000),
    "avro": as_avro(NUMBERS, {"n": "long", "text": "string"}, codec="zstandard"),
}
REVENUE = [
    {"shop": "007", "cents": 350, "town": "Malmö"},
    {"shop": "008", "cents": 5, "town": "../a/b=c"},
    {"shop": "009", "cents": 1, "town": None},
]


class Warehouse:
    def __init__(self, cluster, root):
        self.cluster = cluster
        self.root = root

    def new_path(self):
        return f"{self.root}/{uuid.uuid4().hex[:8]}"

    async def write(self, files):
        folder = self.new_path()
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            await self.cluster.fs.write_bytes(f"{folder}/{name}", data)
        return folder

    async def job(self, files=None, **settings):
        if files is not None:
            settings["inputs"] = [await self.write(files)]
        return Job(self.cluster, **{"output": self.new_path(), **settings})

    async def run(self, files=None, **settings):
        self.last = job = await self.job(files, **settings)
        await job.run()
        return job

    async def values(self, files=None, **settings):
        return [value async for _, value in (await self.run(files, **settings)).results()]

    async def failure(self, files=None, **settings):
        with pytest.raises(JobFailedError) as caught:
            await self.run(files, **settings)
        return f"{caught.value.diagnosis.summary} {caught.value.diagnosis.advice}"

    async def files_of(self, job):
        found = [each.path async for each in self.cluster.fs.walk(job.output) if not each.is_dir]
        return sorted(path.removeprefix(f"{job.output}/") for path in found)

    async def revenue(self, **settings):
        """A job that joins a partitioned table with a CSV file, and gives `REVENUE`."""
        sales = [("007", 100), ("008", 5), ("007", 250), ("009", 1)]
        rows = [{"shop": shop, "cents": cents, "note": "x"} for shop, cents in sales]
        orders = {"day=2026-12-01/000000_0": as_parquet(rows), "day=2026-12-02/000000_0": b"bad"}
        shops = {"shops.csv": "shop,town\n007,Malmö\n008,../a/b=c\n"}
        one_day = Parquet(columns=["shop", "cents"], where={"day": "2026-12-01"})
        return await self.job(
            inputs=[
                Input(await self.write(orders), read_as=one_day, mapper=order),
                Input(f"{await self.write(shops)}/shops.csv", read_as=Csv(), mapper=shop),
            ],
            reducer=join,
            write_as=Parquet(partition_by=["town"]),
            **settings,
        )


def by(column, rows):
    return sorted(rows, key=lambda row: row[column])

"""`aioyarnmr run`, `fs -text` and `preview()` on tables."""

import json
import subprocess
import sys

import pytest
from pyarrow import dataset

from aioyarnmr import JobFailedError, Orc
from tests.tables.warehouse import FILES, IN_PARTS, NUMBERS, REVENUE, as_parquet, by

JOIN = """\
def order(row):
    yield row["shop"], row["cents"]

def shop(row):
    yield row["shop"], row["town"]

def reducer(shop, values):
    values = list(values)
    [town] = [value for value in values if isinstance(value, str)]
    yield None, {"town": town, "cents": sum(value for value in values if value != town)}
"""


@pytest.fixture
def shell(tmp_path):
    def run(line, code=0):
        command = [sys.executable, "-m", "aioyarnmr", "--local", *line.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    return run


def test_run_takes_tables_and_their_options(shell, tmp_path):
    for day in "123":
        (tmp_path / f"orders/day={day}").mkdir(parents=True)
        (tmp_path / f"orders/day={day}/a").write_bytes(as_parquet([{"shop": 7, "cents": int(day)}]))
    (tmp_path / "shops").write_text("shop;town\n007;Oslo\n")
    (tmp_path / "join.py").write_text(JOIN)
    line = (
        "run join.py --input orders --mapper order --read-as parquet --where day=1 --where day=3 "
        "--output out --write-as orc --partition-by town --write-schema cents=int8 --write-schema "
        "town=string --input-with shops read-as=csv mapper=shop schema=shop=int64"
    )
    assert "Read it with --delimiter ';'" in shell(line, code=2)
    shell(f"{line} delimiter=;")
    table = dataset.dataset(tmp_path / "out", format="orc", partitioning="hive").to_table()
    assert (table.to_pylist(), table["cents"].type) == ([{"cents": 4, "town": "Oslo"}], "int8")
    assert "parquet has no option delimiter" in shell(f"{line} --delimiter ;", code=2)


@pytest.mark.parametrize("name", ["parquet", "orc"])
def test_text_prints_an_object_for_each_row(shell, tmp_path, name):
    (tmp_path / "a").write_bytes(FILES[name])
    (tmp_path / "b").write_bytes(IN_PARTS[name])
    first, _, _, *rest = map(json.loads, shell("fs -text a b").removesuffix("\n").split("\n"))
    assert rest == NUMBERS
    assert first["at"].startswith("2026-12-01 23:59:59.123456")
    assert (first["price"], first["raw"]) == ("-12.30", "AP8=")
    assert first["stock"] == {"tea": 3, "jam": None}


async def test_a_preview_gives_the_rows_of_the_real_job(house):
    job = await house.revenue()
    assert by("shop", [row for _, row in await job.preview()]) == REVENUE
    assert not await house.cluster.fs.exists(job.output)


async def test_a_preview_reads_the_first_rows_and_names_the_real_file(house):
    def mapper(row, task):
        yield task.input_file.removeprefix("file://"), row["n"] // (row["k"] != "b")

    files = {"k=a/data": IN_PARTS["orc"], "k=b/data": IN_PARTS["orc"]}
    job = await house.job(files, read_as=Orc(columns=["k", "n"]), mapper=mapper)
    assert await job.preview(3) == [(f"{job.inputs[0]}/k=a/data", n) for n in range(3)]
    with pytest.raises(JobFailedError, match=r"(?s)k=b/data.*ZeroDivisionError|Zero.*k=b/data"):
        await job.preview(len(NUMBERS) + 1)

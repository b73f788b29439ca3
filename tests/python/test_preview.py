"""`job.preview()` runs a job's own tasks here, on the first records of its inputs."""

import bz2
import gzip

import pytest

from aioyarnmr import Cluster, Command, Input, Job, JobFailedError, JobState, Text, UnsupportedError

NUMBERS = "".join(f"{number}\r\n" for number in range(300_000)).encode()


def echo(line):
    yield line, None


def total(key, values):
    yield key, sum(values)


@pytest.fixture
async def local():
    async with Cluster.local() as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("name", "compress"), [("a", bytes), ("a.gz", gzip.compress), ("a.bz2", bz2.compress)]
)
async def test_only_the_first_records_are_read(local, tmp_path, name, compress):
    (tmp_path / name).write_bytes(compress(NUMBERS))
    job = Job(local, inputs=[tmp_path / name], mapper=lambda line: [(0, int(line))], reducer=total)
    assert await job.preview() == [(0, sum(range(1000)))]
    assert await job.preview(100_000) == [(0, sum(range(100_000)))]
    assert job.state is JobState.DEFINE


async def test_each_input_gives_records_from_as_many_files_as_it_takes(local, tmp_path):
    for number in range(40):
        await local.fs.write_bytes(tmp_path / f"in/{number:02}", b"header\n%d\nx" % number)
    await local.fs.write_bytes(tmp_path / "other", b"1\n" * 99)
    inputs = [
        Input(tmp_path / "in", read_as=Text(skip_lines=1)),
        Input(tmp_path / "other", read_as="json", mapper=lambda one: [("other", one)]),
    ]
    job = Job(
        local,
        inputs=inputs,
        output=tmp_path / "out",
        mapper=lambda line, task: [(task.input_file.rpartition("/")[2], 1)],
        reducer=total,
        total_order=True,
        num_reduce_tasks=5,
    )
    assert await job.preview(5) == [("00", 2), ("01", 2), ("02", 1), ("other", 5)]
    assert len(await job.preview()) == 41
    assert not (tmp_path / "out").exists()


async def test_commands_and_delimiters_can_be_previewed(local, tmp_path):
    (tmp_path / "a").write_text("a\nb;c;d")
    job = Job(local, inputs=[tmp_path / "a"], mapper=Command("tr a-z A-Z"))
    assert await job.preview(1) == [("A", "")]
    delimited = job.copy(mapper=echo, conf={"textinputformat.record.delimiter": ";"})
    assert await delimited.preview(2) == [("a\nb", None), ("c", None)]
    with pytest.raises(UnsupportedError, match="SequenceFileInputFormat"):
        await job.copy(input_format_class="SequenceFileInputFormat").preview()


async def test_it_fails_in_the_words_of_the_real_job_and_writes_nothing(cluster, folder, capsys):
    def price(line):
        with open("rate") as rate:  # noqa: PTH123
            yield line, int(line) * int(rate.read())

    await cluster.fs.write_bytes(f"{folder}/in/a", b"1\n")
    await cluster.fs.write_bytes(f"{folder}/in/b", b"2\nfree\n" + NUMBERS)
    await cluster.fs.write_bytes(f"{folder}/ten", b"10")
    paths = {"inputs": [f"{folder}/in"], "output": f"{folder}/out"}
    job = Job(cluster, **paths, mapper=price, files=[f"hdfs://{folder}/ten#rate"])
    assert await job.preview(2) == [("1", 10), ("2", 20)]
    with pytest.raises(JobFailedError) as previewed:
        await job.preview()
    assert [entry.name for entry in await cluster.fs.listdir(folder)] == ["in", "ten"]

    with pytest.raises(JobFailedError) as real:
        await job.run(verbose=True)
    for part in ("cause", "summary", "input_file", "place", "advice"):
        assert getattr(previewed.value.diagnosis, part) == getattr(real.value.diagnosis, part)
    for caught in (previewed, real):  # the rest of a traceback differs between versions of Python
        assert "in price\n    yield line, int(line)" in caught.value.diagnosis.details
    shown = capsys.readouterr().err + str(real.value)
    assert "Status : FAILED\n" in shown
    assert "PipeMapRed" not in shown
    assert ".java" not in shown

"""Our split files are compared with those that Hadoop's `JobSubmitter` writes for one input."""

import uuid
from pathlib import Path

import anyio
import pytest

from aioyarnmr.concurrency import map_bounded
from aioyarnmr.conf import Configuration
from aioyarnmr.submission.splits import (
    compute_splits,
    encode_splits,
    input_format_name,
    list_inputs,
)
from tests.support.java import run_java

INPUT = "mapreduce.input.fileinputformat"
MIN, MAX = f"{INPUT}.split.minsize", f"{INPUT}.split.maxsize"
LINES = "mapreduce.input.lineinputformat.linespermap"
FILES = {
    "flat/empty": b"",
    "flat/a b%20+é,=&😀": b"x" * 110,
    "flat/twin": b"x" * 110,
    "flat/small.gz": b"x" * 300,
    "flat/_SUCCESS": b"",
    "flat/.hidden": b"x",
    "lines/ends": b"one\ntwo\r\nthree\rfour\n\n\r\nseven",
    "lines/empty": b"",
    "lines/many": b"".join(b"%d\r\n" % number for number in range(20)),
    "tree/a": b"1",
    "tree/b/data": b"2",
    "tree/b/deep/c": b"3",
    "tree/_logs/d": b"4",
    "tree/e": b"5",
}
# The format, its inputs and its settings.
CASES = {
    "text": ("TextInputFormat", ["flat"], {}),
    "many-maps": ("TextInputFormat", ["flat"], {"mapreduce.job.maps": 23, MAX: 333_333}),
    "across-blocks": ("KeyValueTextInputFormat", ["flat"], {MIN: 1_500_000}),
    "slop": ("TextInputFormat", ["flat/twin"], {MAX: 100, MIN: 100}),
    "past-slop": ("TextInputFormat", ["flat/twin"], {MAX: 99, MIN: 99}),
    "globs": ("TextInputFormat", ["tree/[ae]", "flat/*", "tree/a"], {}),
    "no-hosts": ("TextInputFormat", ["flat"], {"mapreduce.job.max.split.locations": 0}),
    "recursive": ("TextInputFormat", ["tree"], {f"{INPUT}.input.dir.recursive": True}),
    "shallow": (
        "TextInputFormat",
        ["tree"],
        {f"{INPUT}.input.dir.nonrecursive.ignore.subdirs": True},
    ),
    "no-files": ("TextInputFormat", ["nothing"], {}),
    "fixed": ("FixedLengthInputFormat", ["flat"], {}),
    "stream": ("StreamInputFormat", ["flat"], {}),
    "auto": ("AutoInputFormat", ["flat/blocks", "flat/twin"], {}),
    "sequence": ("SequenceFileInputFormat", ["flat"], {"mapreduce.job.maps": 999, MAX: 9}),
    "map-files": ("SequenceFileAsTextInputFormat", ["tree"], {}),
    "binary": ("SequenceFileAsBinaryInputFormat", ["flat"], {}),
    "filter": ("SequenceFileInputFilter", ["flat"], {}),
    "one-line": ("NLineInputFormat", ["lines"], {}),
    "three-lines": ("NLineInputFormat", ["lines"], {LINES: 3}),
    "combined": ("CombineTextInputFormat", ["flat", "lines"], {}),
    "combined-max": ("CombineTextInputFormat", ["flat", "lines"], {MAX: 400_000}),
    "combined-node": ("CombineTextInputFormat", ["flat"], {f"{MIN}.per.node": 100}),
    "combined-rack": (
        "CombineSequenceFileInputFormat",
        ["flat"],
        {f"{MIN}.per.rack": 1, MAX: 2**21},
    ),
}
JOBS = [(case, api) for case in CASES for api in ("old", "new") if (case, api) != ("auto", "new")]


def define(case, api, folder):
    short_name, inputs, settings = CASES[case]
    paths = [f"{folder}/{name}" for name in inputs]
    key = "mapreduce.job.inputformat.class" if api == "new" else "mapred.input.format.class"
    conf = Configuration(settings)
    conf[key] = input_format_name(short_name, api == "new")
    conf.update({"mapred.mapper.new-api": api == "new", f"{INPUT}.inputdir": paths})
    return paths, conf


@pytest.fixture(scope="module")
async def written(sandbox, tmp_path_factory):
    """The file system, the folder of inputs, and the local folder of Hadoop's split files."""
    local = anyio.Path(tmp_path_factory.mktemp("splits"))
    folder = f"/user/{sandbox.user}/splits-{uuid.uuid4().hex[:8]}"
    async with sandbox.connect() as cluster:
        fs = cluster.fs
        await map_bounded(lambda name: fs.create(f"{folder}/{name}", FILES[name]), FILES)
        await fs.mkdir(f"{folder}/nothing")
        for case, api in JOBS:
            _, conf = define(case, api, await fs.qualify(folder))
            await (local / f"{case}-{api}").mkdir()
            await (local / f"{case}-{api}/job.xml").write_bytes(conf.to_xml())
        source = Path(__file__).with_name("WriteSplits.java")
        await run_java(sandbox, source, local, f"{folder}/flat")
        yield fs, folder, local
        await fs.delete(folder, recursive=True)


@pytest.mark.parametrize(("case", "api"), JOBS)
async def test_split_files_are_the_same_bytes_as_hadoops(written, case, api):
    fs, folder, local = written
    paths, conf = define(case, api, folder)
    splits = await compute_splits(fs, await list_inputs(fs, paths, conf), conf)
    data, meta = encode_splits(splits, conf)
    assert data == await (local / f"{case}-{api}/job.split").read_bytes()
    assert meta == await (local / f"{case}-{api}/job.splitmetainfo").read_bytes()

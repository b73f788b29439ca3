"""Bad input, limits, and the placements that a cluster of one node cannot show."""

from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aioyarnmr.concurrency import Rollbacks
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import (
    JobDefinitionError,
    LimitError,
    PathIsDirectoryError,
    PathNotFoundError,
    UnsupportedError,
)
from aioyarnmr.hdfs import FileSystem, LocalStorage
from aioyarnmr.models.files import BlockLocation, FileStatus
from aioyarnmr.submission.splits import (
    FileRange,
    Split,
    check_input_format,
    compute_splits,
    encode_splits,
    input_format_name,
    list_inputs,
)
from aioyarnmr.submission.splits.compute import LineGroups
from aioyarnmr.submission.splits.formats import InputFormat
from aioyarnmr.submission.splits.placement import Packer, hosts_with_most_bytes, locate

FORMAT = "mapred.input.format.class"
MAX = "mapreduce.input.fileinputformat.split.maxsize"


def using(short_name):
    return {FORMAT: input_format_name(short_name, new_api=False)}


def block(offset, length, *places):
    hosts = tuple(place.partition("/")[2] for place in places)
    return BlockLocation(offset, length, hosts, tuple(f"/{place}:9866" for place in places))


def located(path, length, *blocks):
    return locate(path, FileStatus(path, False, length, 0, 100), blocks)


@pytest.fixture
def fs():
    async def connect():
        return LocalStorage()

    return FileSystem(connect, Rollbacks())


@pytest.fixture
def split(fs, tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("_hidden", "text", "text.gz"):
        (tmp_path / name).write_bytes(b"\none\ntwo\n")

    async def split(names, settings):
        conf = Configuration(settings)
        files = await list_inputs(fs, [f"{tmp_path}/{name}" for name in names], conf)
        return await compute_splits(fs, files, conf)

    return split


@pytest.mark.parametrize(
    ("names", "settings", "error", "cause"),
    [
        ([], {}, JobDefinitionError, "no input"),
        (["text", "absent"], {}, PathNotFoundError, "absent does not exist"),
        (["*.csv"], {}, PathNotFoundError, "csv matches nothing"),
        (["_hidden"], {}, PathNotFoundError, "only hidden names, such as _hidden"),
        ([""], {}, PathIsDirectoryError, "sub-folder, .*/sub. Set .*recursive=true"),
        ([""], using("SequenceFileInputFormat"), PathIsDirectoryError, "sub-folder"),
        (["text"], {"mapred.input.pathFilter.class": "a.Only"}, UnsupportedError, "filter a.Only"),
        (["text.gz"], using("NLineInputFormat"), JobDefinitionError, "compressed file .*text.gz"),
        (["text"], {"mapreduce.job.max.map": 1}, LimitError, "max.map allows 1"),
    ],
)
async def test_bad_input_names_its_cause(split, names, settings, error, cause):
    with pytest.raises(error, match=cause):
        await split(names, settings)


def test_a_format_of_the_users_own_points_to_jar_job():
    with pytest.raises(UnsupportedError, match=r"org\.example\.TextInputFormat.*JarJob"):
        check_input_format(Configuration({FORMAT: "org.example.TextInputFormat"}))


def test_a_format_of_the_other_api_points_to_its_twin():
    conf = Configuration({FORMAT: input_format_name("NLineInputFormat", new_api=True)})
    with pytest.raises(JobDefinitionError, match=r"Use .*mapred\.lib\.NLineInputFormat"):
        check_input_format(conf)


@pytest.mark.parametrize(
    "settings", [{"mapred.mapper.new-api": True}, using("CombineTextInputFormat")]
)
async def test_billions_of_splits_are_refused_before_any_is_made(fs, settings):
    huge = FileStatus("/never-asked-for", False, 2**40, 0, 2**27)
    with pytest.raises(LimitError, match=r"metainfo\.maxsize"):
        await compute_splits(fs, [huge], Configuration({MAX: 1, **settings}))


def test_a_meta_file_that_the_application_master_would_refuse_is_not_written():
    splits = [Split((FileRange("hdfs://nn/a", 0, 1),), ("host",))]
    _, meta = encode_splits(splits, Configuration())
    limit = "mapreduce.job.split.metainfo.maxsize"
    assert encode_splits(splits, Configuration({limit: len(meta)}))[1] == meta
    with pytest.raises(LimitError, match=limit):
        encode_splits(splits, Configuration({limit: len(meta) - 1}))


async def test_a_blank_first_line_is_read_once(split):
    splits = await split(["text"], using("NLineInputFormat"))
    assert [(one.ranges[0].start, one.length) for one in splits] == [(0, 4), (4, 4)]


async def test_lines_that_need_exactly_the_most_maps_allowed_are_accepted(split):
    settings = {"mapreduce.job.max.map": 4, **using("NLineInputFormat")}
    assert len(await split(["text", "text"], settings)) == 4


async def test_a_compressed_file_stays_whole_under_auto_input(split):
    assert len(await split(["text.gz"], using("AutoInputFormat"))) == 1


@given(st.lists(st.text("a\r\n", max_size=5).map(str.encode)), st.integers(1, 4))
def test_line_groups_do_not_depend_on_how_the_bytes_arrive(chunks, size):
    groups = LineGroups(size)
    for chunk in chunks:
        groups.feed(chunk)
    ends = list(accumulate(map(len, b"".join(chunks).splitlines(keepends=True))))
    assert groups.finish() == sorted({*ends[size - 1 :: size], *ends[-1:]})


def test_the_old_api_prefers_the_rack_and_then_the_host_with_most_bytes():
    blocks = [block(0, 100, "r1/a", "r2/c"), block(100, 100, "r1/b", "r3/d")]
    assert hosts_with_most_bytes(blocks, 70, 100) == ("b", "a")
    assert hosts_with_most_bytes(blocks, 0, 100) == ("a", "c")


def test_combined_splits_come_from_a_node_then_a_rack_then_anywhere():
    places = ["r1/a", "r1/a", "r1/a", "r1/b", "r2/c", "r3/d"]
    files = [located(str(n), 50, block(0, 50, place)) for n, place in enumerate(places)]
    splits = Packer(Configuration({MAX: 100}), InputFormat()).pack(files)
    assert [("".join(part.path for part in one.ranges), one.hosts) for one in splits] == [
        ("01", ("a",)),
        ("23", ("a", "b")),
        ("45", ("c", "d")),
    ]


COPIES = st.lists(st.sampled_from(["r1/a", "r1/b", "r2/c", "default-rack/d"]), unique=True)


@given(
    st.lists(st.tuples(st.integers(0, 400), st.lists(COPIES, max_size=4)), max_size=6),
    st.integers(0, 250),
    st.integers(0, 100),
)
def test_combined_splits_cover_each_byte_once_even_if_a_file_changed(layouts, largest, smallest):
    files = [
        located(str(n), length, *(block(100 * i, 100, *places) for i, places in enumerate(copies)))
        for n, (length, copies) in enumerate(layouts)
    ]
    conf = Configuration({MAX: largest})
    for level in ("node", "rack"):
        conf[f"mapreduce.input.fileinputformat.split.minsize.per.{level}"] = smallest
    parts = [part for one in Packer(conf, InputFormat()).pack(files) for part in one.ranges]
    for file in files:
        spans = sorted((p.start, p.start + p.length) for p in parts if p.path == file.path)
        assert (spans[0][0], spans[-1][1]) == (0, file.length)
        assert all(end == start for (_, end), (start, _) in pairwise(spans))


@pytest.mark.parametrize("name", ["TextInputFormat", "CombineTextInputFormat"])
async def test_of_very_many_files_only_the_large_are_located(fs, monkeypatch, name):
    asked = []

    async def get_block_locations(path):
        asked.append(path)
        return []

    monkeypatch.setattr(fs, "get_block_locations", get_block_locations)
    small = [FileStatus(f"/small/{number}", False, 5, 0, 2**27) for number in range(1000)]
    files = [*small, FileStatus("/large", False, 2**23, 0, 2**27)]
    splits = await compute_splits(fs, files, Configuration({**using(name), MAX: 2**27}))

    assert asked == ["/large"]
    assert sum(split.length for split in splits) == sum(file.length for file in files)

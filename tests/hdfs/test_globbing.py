"""Hadoop's globs."""

import pytest

from aioyarnmr.errors import InvalidPathError, LimitError
from aioyarnmr.hdfs import escape_glob

FOLDERS = ["a/x", "ab/x", "ab/y", "b/y", ".hidden", "*", "[a]", "{a,b}", "a-c", "a.c"]
MATCHES = {
    "*": ["*", ".hidden", "[a]", "a", "a-c", "a.c", "ab", "b", "file", "{a,b}"],
    "?": ["*", "a", "b"],
    "a*b": ["ab"],
    "a.*": ["a.c"],
    "[a-b]": ["a", "b"],
    "[^a]": ["*", "b"],
    "[!a*]": ["b"],
    "a[.-]c": ["a-c", "a.c"],
    "*/x": ["a/x", "ab/x"],
    "a*/*": ["a/x", "ab/x", "ab/y"],
    "{a,b,missing}": ["a", "b"],
    "a{,b}": ["a", "ab"],
    "{a/x,{b,ab}/y}": ["a/x", "ab/y", "b/y"],
    "{a,a,?}/x": ["a/x"],
    r"\*": ["*"],
    r"\[a]": ["[a]"],
    r"\{a,b}": ["{a,b}"],
    "[{]*": ["{a,b}"],
    "b/./y/": ["b/y"],
    "file": ["file"],
    "file/*": [],
    "file/x": [],
    "missing/*": [],
    "A*": [],
}


async def test_patterns_match_as_in_hadoop(fs, root):
    for folder in FOLDERS:
        await fs.mkdir(f"{root}/{folder}")
    await fs.create(f"{root}/file", b"")

    found = {
        pattern: [
            status.path.removeprefix(f"{root}/")
            for status in await fs.glob(f"{escape_glob(root)}/{pattern}")
        ]
        for pattern in MATCHES
    }

    assert found == MATCHES


@pytest.mark.parametrize("pattern", ["/a[bc", "/a{b,c", "/a\\", "/[z-a]", "/[]", "/[^]"])
async def test_a_broken_pattern_is_refused(disk, pattern):
    with pytest.raises(InvalidPathError, match="as a glob"):
        await disk.glob(pattern)


async def test_braces_that_multiply_without_bound_are_refused(disk):
    with pytest.raises(LimitError, match="10,000"):
        await disk.glob("/" + "{a,b}" * 60)


async def test_many_stars_do_not_backtrack(disk, tmp_path):
    (tmp_path / ("a" * 250)).touch()

    assert await disk.glob(f"{tmp_path}/{'*a' * 40}b") == []
    assert len(await disk.glob(f"{tmp_path}/{'*a' * 40}")) == 1


async def test_the_working_directory_is_not_read_as_a_pattern(disk, tmp_path, monkeypatch):
    (tmp_path / "[x]" / "entry").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "[x]")

    assert [status.name for status in await disk.glob("*")] == ["entry"]

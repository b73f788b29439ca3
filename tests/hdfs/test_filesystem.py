"""What every file system does alike: names, listings, renames, deletes and reads."""

import asyncio
from pathlib import PurePosixPath

import pytest

from aioyarnmr.errors import (
    FileSystemError,
    InvalidPathError,
    PathExistsError,
    PathIsDirectoryError,
    PathNotDirectoryError,
    PathNotFoundError,
    UnsupportedError,
)
from aioyarnmr.hdfs import escape_glob

AWKWARD_NAMES = [
    " a b ",
    "tab\tline\nreturn\r",
    "+%;=#?&$",
    "%20%2F%",
    "{a,b}[c]*\\",
    "\"'<>|${x}",
    "é日本語😀",
    "...",
    "x" * 255,
]


@pytest.fixture
def locators(fs, kind, sandbox_options):
    """`get_block_locations`, but for Hadoop 3.3's HttpFS, which has no such operation."""
    is_unable = kind == "httpfs" and sandbox_options.get("version", "").startswith("3.3")
    return [] if is_unable else [fs.get_block_locations]


async def names_in(fs, folder):
    return [status.name for status in await fs.listdir(folder)]


async def test_a_written_file_is_described_and_read_back(fs, root, locators):
    await fs.write_bytes(f"{root}/new/parents/file", b"hello")
    await fs.set_permission(f"{root}/new/parents/file", 0o640)

    status = await fs.stat(PurePosixPath(root, "new/parents/file"))
    assert (status.path, status.name) == (f"{root}/new/parents/file", "file")
    assert (status.is_dir, status.length, status.permission) == (False, 5, 0o640)
    assert await fs.read_bytes(status.path) == b"hello"
    assert await fs.listdir(status.path) == [status]
    blocks = await fs.get_block_locations(status.path)
    found = [(block.offset, block.length, len(block.hosts)) for block in blocks]
    assert found == ([(0, 5, 1)] if locators else [])


async def test_any_legal_name_survives_every_operation(fs, root, tmp_path):
    async def round_trip(name):
        await fs.write_bytes(f"{root}/in/{name}", name.encode())
        await fs.rename(f"{root}/in/{name}", f"{root}/out/{name}")
        (match,) = await fs.glob(escape_glob(f"{root}/out/{name}"))
        assert await fs.read_bytes(await fs.qualify(match.path)) == name.encode()

    await asyncio.gather(*map(round_trip, AWKWARD_NAMES))
    await fs.download(f"{root}/out", tmp_path / "copy")

    assert await names_in(fs, f"{root}/out") == sorted(AWKWARD_NAMES)
    assert [(tmp_path / "copy" / name).read_bytes().decode() for name in AWKWARD_NAMES] == (
        AWKWARD_NAMES
    )


async def test_paths_are_normalised_and_own_uris_are_accepted(fs, root):
    uri = await fs.qualify(f"{root}/a b%20")
    scheme = uri.partition(":")[0]

    assert uri.endswith(f"{root}/a b%20")
    assert await fs.resolve(uri) == f"{root}/a b%20"
    for spelling in ["/a//b/./c/../", "//a/b", f"{scheme}:///a/b", f"{scheme.upper()}:/a/b"]:
        assert await fs.resolve(spelling) == "/a/b"
    assert await fs.resolve("x") == f"{await fs.resolve('.')}/x"


@pytest.mark.parametrize("start", ["s3a://bucket", "hdfs://elsewhere:8020", "file://elsewhere"])
async def test_another_file_system_is_refused_by_name(fs, root, start):
    for operation in (fs.exists, fs.glob, fs.delete):
        with pytest.raises(UnsupportedError, match=start):
            await operation(f"{start}{root}")


async def test_a_password_in_a_refused_uri_is_not_shown(fs):
    with pytest.raises(UnsupportedError) as caught:
        await fs.stat("ftp://alice:secret@host/file")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("path", ["", "/a\0b", PurePosixPath("hdfs://nn/data")])
async def test_what_is_no_path_is_refused(fs, path):
    with pytest.raises(InvalidPathError):
        await fs.exists(path)


@pytest.mark.parametrize("path", ["/", "//", "/tmp/..", "/../.."])
async def test_the_root_is_never_deleted(fs, path):
    with pytest.raises(InvalidPathError, match="root"):
        await fs.delete(path)


async def test_a_name_that_is_too_long_is_invalid(fs, root):
    with pytest.raises(InvalidPathError):
        await fs.mkdir(f"{root}/{'x' * 256}")


async def test_a_missing_path_is_named(fs, root, tmp_path, locators):
    missing = f"{root}/missing"
    operations = [fs.stat, fs.listdir, fs.read_bytes, fs.delete, fs.content_summary]
    operations += [
        *locators,
        lambda path: fs.set_permission(path, 0o600),
        lambda path: fs.rename(path, f"{root}/new/target"),
        lambda path: fs.download(path, tmp_path / "copy"),
    ]
    for operation in operations:
        with pytest.raises(PathNotFoundError, match=missing):
            await operation(missing)

    await fs.delete(missing, missing_ok=True)
    assert not await fs.exists(missing)
    assert await fs.listdir(root) == []


async def test_a_file_is_not_a_folder_nor_a_folder_a_file(fs, root, locators):
    file = f"{root}/file"
    await fs.write_bytes(file, b"")
    await fs.mkdir(f"{root}/folder")

    assert not await fs.exists(f"{file}/below")
    await fs.delete(f"{file}/below", missing_ok=True)
    with pytest.raises(PathExistsError):
        await fs.mkdir(file)
    for operation in [
        fs.mkdir,
        lambda path: fs.write_bytes(path, b"x"),
        lambda path: fs.write_bytes(path, bytes(2 << 20)),
        lambda path: fs.rename(f"{root}/folder", path),
    ]:
        with pytest.raises(PathNotDirectoryError, match=file):
            await operation(f"{file}/below")
    for operation in [
        fs.read_bytes,
        *locators,
        lambda path: fs.open(path).__aenter__(),
        lambda path: fs.write_bytes(path, b"x", overwrite=True),
    ]:
        with pytest.raises(PathIsDirectoryError):
            await operation(f"{root}/folder")
    assert await names_in(fs, root) == ["file", "folder"]


async def test_a_given_mode_is_exact_and_an_existing_folder_keeps_its_own(fs, root):
    await fs.mkdir(f"{root}/folder", permission=0o777)
    await fs.mkdir(f"{root}/folder", permission=0o700)
    await fs.create(f"{root}/file", b"", permission=0o666)

    assert [status.permission for status in await fs.listdir(root)] == [0o666, 0o777]


async def test_a_full_folder_is_deleted_only_when_asked(fs, root):
    await fs.mkdir(f"{root}/full/empty")

    with pytest.raises(FileSystemError, match="recursive=True"):
        await fs.delete(f"{root}/full")
    await fs.delete(f"{root}/full", recursive=True)
    assert await fs.listdir(root) == []


async def test_rename_never_replaces_its_target_or_moves_into_it(fs, root):
    for name in ("file", "other file"):
        await fs.create(f"{root}/{name}", b"")
    for name in ("folder", "other folder"):
        await fs.mkdir(f"{root}/{name}")
    before = [status.path async for status in fs.walk(root)]

    for source in ("file", "folder"):
        for target in ("other file", "other folder", source):
            with pytest.raises(PathExistsError, match=f"{root}/{target} already"):
                await fs.rename(f"{root}/{source}", f"{root}/{target}")
    with pytest.raises(InvalidPathError, match="into itself"):
        await fs.rename(f"{root}/folder", f"{root}/folder/inside")
    assert [status.path async for status in fs.walk(root)] == before


@pytest.mark.parametrize("racer", ["file", "folder"])
async def test_one_of_many_racing_renames_wins(fs, root, racer):
    sources = [f"{root}/racer{number}" for number in range(6)]
    for source in sources:
        await (fs.mkdir(source) if racer == "folder" else fs.create(source, b""))
    ids = [(await fs.stat(source)).file_id for source in sources]

    outcomes = await asyncio.gather(
        *(fs.rename(source, f"{root}/lock") for source in sources), return_exceptions=True
    )

    assert sum(isinstance(outcome, PathExistsError) for outcome in outcomes) == 5
    winner = outcomes.index(None)
    assert (await fs.stat(f"{root}/lock")).file_id == ids[winner]
    del sources[winner]
    assert [status.path async for status in fs.walk(root)] == [f"{root}/lock", *sources]


async def test_a_tree_is_walked_and_summed(fs, root):
    await fs.write_bytes(f"{root}/b/deep/file", b"123")
    await fs.write_bytes(f"{root}/c", b"45")
    await fs.mkdir(f"{root}/a")

    walked = [status.path.removeprefix(root) async for status in fs.walk(root)]
    summary = await fs.content_summary(root)

    assert walked == ["/a", "/b", "/c", "/b/deep", "/b/deep/file"]
    assert (summary.length, summary.file_count, summary.directory_count) == (5, 2, 4)
    assert summary.quota is None


async def test_a_file_is_read_by_range_size_line_and_chunk(fs, root):
    path, data = f"{root}/file", b"one\r\n\n" + b"long" * 600_000 + b"\nlast"
    await fs.write_bytes(path, data)

    for offset, length in [(0, None), (2, 3), (5, 0), (len(data) - 2, 99), (len(data), 1)]:
        async with fs.open(path, offset, length) as reader:
            assert await reader.read() == data[offset:][:length]
    async with fs.open(path) as reader:
        assert [line async for line in reader.lines()] == data.splitlines(keepends=True)
    async with fs.open(path) as reader:
        assert (await reader.read(2), await reader.readline()) == (b"on", b"e\r\n")
        assert b"".join([chunk async for chunk in reader]) == data[5:]
        assert await reader.read(1) == b""
    async with fs.open(path) as reader:
        await reader.read(1)
    with pytest.raises(ValueError, match="closed"):
        await reader.read(1)


async def test_an_empty_file_has_no_content_and_no_blocks(fs, root):
    await fs.write_bytes(f"{root}/empty", b"")

    async with fs.open(f"{root}/empty") as reader:
        assert await reader.read() == b""
    assert await fs.read_bytes(f"{root}/empty") == b""
    assert await fs.get_block_locations(f"{root}/empty") == []


async def test_wrong_arguments_say_what_is_wanted(fs, root):
    with pytest.raises(TypeError, match="no mode"):
        await fs.open(root, "wb").__aenter__()
    with pytest.raises(ValueError, match="negative"):
        await fs.open(root, -1).__aenter__()
    with pytest.raises(TypeError, match="not str"):
        await fs.write_bytes(f"{root}/file", "text")

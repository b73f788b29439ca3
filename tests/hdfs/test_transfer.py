"""Uploads, downloads and writes appear whole or not at all."""

import asyncio
import random
import tracemalloc

import httpx
import pytest

from aioyarnmr.errors import (
    PathExistsError,
    PathIsDirectoryError,
    PathNotDirectoryError,
    PathNotFoundError,
)

LARGE = random.Random(0).randbytes(3 << 20)
TREE = {"small": b"abc", "empty": b"", "deep/er/large": LARGE, "deep/.hidden": b"x", "bare": None}


def make_tree(top, tree):
    for name, content in tree.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).mkdir() if content is None else (top / name).write_bytes(content)
    return top


def read_tree(top):
    return {
        str(path.relative_to(top)): path.read_bytes() if path.is_file() else None
        for path in top.rglob("*")
        if path.is_file() or not any(path.iterdir())
    }


async def test_a_folder_goes_up_and_comes_down_with_progress(fs, root, tmp_path):
    up, down = [], []

    await fs.upload(
        make_tree(tmp_path / "in", TREE), f"{root}/a/b", progress=lambda *n: up.append(n)
    )
    await fs.download(f"{root}/a/b", tmp_path / "c/out", progress=lambda *n: down.append(n))

    assert read_tree(tmp_path / "c/out") == TREE
    assert [status.name for status in await fs.listdir(f"{root}/a")] == ["b"]
    total = len(LARGE) + 4
    for calls in (up, down):
        assert len(calls) > 3
        assert calls == sorted(set(calls))
        assert calls[-1] == (total, total)


@pytest.mark.parametrize("data", [b"new", LARGE], ids=["small", "large"])
async def test_a_file_is_replaced_only_when_asked_and_stays_private(fs, root, tmp_path, data):
    path, new, old = f"{root}/file", tmp_path / "new", tmp_path / "old"
    make_tree(tmp_path, {"new": data, "old": b"local"})
    await fs.create(path, b"old", permission=0o600)

    for write in (
        lambda: fs.write_bytes(path, data),
        lambda: fs.upload(new, path),
        lambda: fs.create(path, new),
    ):
        with pytest.raises(PathExistsError, match=f"{path} already exists"):
            await write()
    with pytest.raises(PathExistsError, match="overwrite=True"):
        await fs.download(path, old)
    assert (await fs.read_bytes(path), old.read_bytes()) == (b"old", b"local")

    await fs.upload(new, path, overwrite=True)
    await fs.download(path, old, overwrite=True)
    assert read_tree(tmp_path) == {"new": data, "old": data}
    assert [(each.name, each.permission) for each in await fs.listdir(root)] == [("file", 0o600)]


async def test_overwriting_a_folder_replaces_namesakes_and_keeps_the_rest(fs, root, tmp_path):
    first = make_tree(tmp_path / "first", {"kept": b"1", "sub/both": b"1"})
    second = make_tree(tmp_path / "second", {"sub/both": b"2", "new/added": b"2"})
    await fs.upload(first, f"{root}/tree")

    with pytest.raises(PathExistsError):
        await fs.upload(second, f"{root}/tree")
    await fs.upload(second, f"{root}/tree", overwrite=True)
    await fs.download(f"{root}/tree", first, overwrite=True)

    assert read_tree(first) == {"kept": b"1", "sub/both": b"2", "new/added": b"2"}
    with pytest.raises(PathNotDirectoryError):
        await fs.upload(first, f"{root}/tree/kept", overwrite=True)
    with pytest.raises(PathIsDirectoryError):
        await fs.upload(first / "kept", f"{root}/tree", overwrite=True)


async def test_a_download_follows_no_link_out_of_its_folder(fs, root, tmp_path):
    await fs.write_bytes(f"{root}/sub/file", b"x")
    make_tree(tmp_path, {"outside": None, "target": None})
    (tmp_path / "target/sub").symlink_to(tmp_path / "outside")

    with pytest.raises(PathExistsError, match="a link"):
        await fs.download(root, tmp_path / "target", overwrite=True)
    assert read_tree(tmp_path / "outside") == {}


async def test_a_missing_local_file_is_named_and_nothing_is_made(fs, root, tmp_path):
    with pytest.raises(PathNotFoundError, match=f"{tmp_path}/missing"):
        await fs.upload(tmp_path / "missing", f"{root}/new/file")
    assert await fs.listdir(root) == []


async def test_an_iterable_may_give_tiny_pieces_in_one_buffer(fs, root):
    async def pieces():
        buffer = bytearray()
        for number in range(40_000):
            buffer[:] = b"%d\n" % number
            yield buffer

    await fs.write_bytes(f"{root}/file", pieces())

    assert list(map(int, (await fs.read_bytes(f"{root}/file")).split())) == list(range(40_000))


@pytest.mark.parametrize("error", [KeyError("mine"), httpx.ReadError("mine")], ids=repr)
async def test_a_failing_iterable_keeps_its_error_and_the_old_file(fs, root, error):
    async def failing():
        yield LARGE
        raise error

    await fs.create(f"{root}/file", b"old")
    with pytest.raises(type(error)) as caught:
        await fs.write_bytes(f"{root}/file", failing(), overwrite=True)

    assert caught.value is error
    assert [(each.name, each.length) for each in await fs.listdir(root)] == [("file", 3)]


async def test_a_cancelled_transfer_leaves_nothing(fs, root, tmp_path):
    source = make_tree(tmp_path / "in", TREE)
    await fs.upload(source, f"{root}/tree")

    for transfer, start, end in [
        (fs.upload, source, f"{root}/copy"),
        (fs.upload, source / "deep/er/large", f"{root}/copy"),
        (fs.download, f"{root}/tree", tmp_path / "copy"),
        (fs.download, f"{root}/tree/deep/er/large", tmp_path / "copy"),
    ]:
        running = []
        running.append(
            asyncio.create_task(transfer(start, end, progress=lambda *_, r=running: r[0].cancel()))
        )
        with pytest.raises(asyncio.CancelledError):
            await running[0]

        assert [status.name for status in await fs.listdir(root)] == ["tree"]
        assert [path.name for path in tmp_path.iterdir()] == ["in"]


async def test_a_large_file_is_moved_in_constant_memory(fs, root, tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(48 << 20)

    tracemalloc.start()
    try:
        await fs.upload(tmp_path / "large", f"{root}/first")
        async with fs.open(f"{root}/first") as reader:
            await fs.write_bytes(f"{root}/second", reader)
        await fs.download(f"{root}/second", tmp_path / "copy")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert (tmp_path / "copy").stat().st_size == 48 << 20
    assert peak < 16 << 20

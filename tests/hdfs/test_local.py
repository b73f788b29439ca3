"""What only a local disk has: links, pipes and a working directory."""

import errno
import os

import pytest

from aioyarnmr.errors import FileSystemError, PathExistsError, PathNotFoundError, UnsupportedError


async def test_relative_paths_start_at_the_working_directory(disk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert await disk.qualify("a:b") == f"file://{tmp_path}/a:b"


async def test_deleting_a_link_spares_what_it_points_to(disk, tmp_path):
    (tmp_path / "real/inside").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "real")

    await disk.delete(tmp_path / "link", recursive=True)

    assert [status.name async for status in disk.walk(tmp_path)] == ["real", "inside"]


async def test_links_are_copied_as_their_targets_and_bad_ones_are_named(disk, tmp_path):
    source = tmp_path / "in"
    source.mkdir()
    (tmp_path / "real").write_bytes(b"content")
    (source / "link").symlink_to(tmp_path / "real")
    await disk.upload(source, tmp_path / "out")
    assert (tmp_path / "out/link").read_bytes() == b"content"

    (source / "dangling").symlink_to(tmp_path / "missing")
    with pytest.raises(PathNotFoundError, match="dangling"):
        await disk.upload(source, tmp_path / "never")
    (source / "loop").symlink_to(source)
    with pytest.raises(FileSystemError, match=r"loop.*a link to a folder that holds it"):
        await disk.upload(source, tmp_path / "never")
    assert [status.name for status in await disk.listdir(tmp_path)] == ["in", "out", "real"]


async def test_a_pipe_is_neither_read_nor_replaced(disk, tmp_path):
    os.mkfifo(tmp_path / "pipe")

    with pytest.raises(FileSystemError, match="not a regular file"):
        await disk.upload(tmp_path / "pipe", tmp_path / "copy")
    with pytest.raises(PathExistsError, match="regular file"):
        await disk.write_bytes(tmp_path / "pipe", b"", overwrite=True)
    assert (tmp_path / "pipe").is_fifo()


async def test_a_file_that_shrinks_is_not_copied_short(disk, tmp_path):
    source = tmp_path / "source"
    source.write_bytes(bytes(8 << 20))

    with pytest.raises(FileSystemError, match="changed while"):
        await disk.upload(source, tmp_path / "copy", progress=lambda *_: os.truncate(source, 1))
    assert [status.name for status in await disk.listdir(tmp_path)] == ["source"]


async def test_a_disk_without_hard_links_still_renames_safely(disk, tmp_path, monkeypatch):
    def refuse(*args, **options):
        raise OSError(errno.EPERM, "no hard links")

    monkeypatch.setattr(os, "link", refuse)
    await disk.write_bytes(tmp_path / "file", b"first")

    with pytest.raises(PathExistsError):
        await disk.write_bytes(tmp_path / "file", b"second")
    assert await disk.read_bytes(tmp_path / "file") == b"first"


async def test_there_is_no_trash(disk, tmp_path):
    with pytest.raises(UnsupportedError, match="no trash"):
        await disk.move_to_trash(tmp_path)

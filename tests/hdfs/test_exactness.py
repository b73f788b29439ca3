"""A name reaches the file that it names, and a copy is of one version of its source."""

import asyncio
import os

import pytest

from aioyarnmr import Cluster, FileSystemError

COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


async def test_names_that_differ_only_in_their_unicode_form_are_different_files(
    cluster, folder, tmp_path
):
    fs, contents = cluster.fs, {COMPOSED: b"composed", DECOMPOSED: os.urandom(3 << 20)}
    async with Cluster.local() as here:
        for name, content in contents.items():
            await here.fs.write_bytes(tmp_path / "up" / name / name, content)
        await fs.upload(tmp_path / "up", folder)
        await fs.create(f"{folder}/{DECOMPOSED}/{DECOMPOSED}", contents[DECOMPOSED], overwrite=True)
        await fs.download(folder, tmp_path / "down")
        for name, content in contents.items():
            assert await fs.read_bytes(f"{folder}/{name}/{name}") == content
            assert await here.fs.read_bytes(tmp_path / "down" / name / name) == content


@pytest.mark.parametrize("change", ["rewrite", "rewrite and grow", "append"])
async def test_a_source_that_is_rewritten_during_its_upload_is_not_published(
    tmp_path, change, blockbuster
):
    blockbuster.deactivate()  # the callback below writes a file
    source, size = tmp_path / "source", 4 << 20
    source.write_bytes(b"a" * size)
    writer = await asyncio.to_thread(source.open, "ab" if change == "append" else "r+b", 0)

    def change_once(done, total):
        if not writer.closed:
            with writer:
                writer.write(b"b" * (size + (change != "rewrite")))

    async with Cluster.local() as cluster:
        upload = cluster.fs.upload(source, tmp_path / "copy", progress=change_once)
        if change == "append":
            await upload
            assert await cluster.fs.read_bytes(tmp_path / "copy") == b"a" * size
        else:
            with pytest.raises(FileSystemError, match="changed while"):
                await upload
            assert [file.name for file in await cluster.fs.listdir(tmp_path)] == ["source"]

import pytest


@pytest.mark.asyncio
async def test_a_file_reaches_hdfs(sandbox):
    await sandbox.cluster.fs.write_bytes("greeting.txt", b"hello\n")

    shown = await sandbox.run("hadoop", "fs", "-cat", "greeting.txt")

    assert shown.stdout == "hello\n"
    await sandbox.cluster.fs.delete("greeting.txt")

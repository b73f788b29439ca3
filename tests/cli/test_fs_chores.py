"""`fs -cp`, `-text`, `-chmod`, `-chown`, `-count`, `-stat`, `-setrep` and `-df`, beside Java's."""

import asyncio
import bz2
import gzip
import io
import json
import os
import re
import zlib
from pathlib import Path

import fastavro
import httpx
import pytest

from aioyarnmr import Cluster, FileSystemError, PathIsDirectoryError, PathNotFoundError
from tests.support.java import run_java

FILES = {"a.txt": b"one\n", "big": b"x" * 1536, "sub/b.txt": b"two\n" * 512, "z": b""}
SCHEMA = {
    "type": "record",
    "name": "Sale",
    "fields": [{"name": "shop", "type": ["null", "string"]}, {"name": "cents", "type": "long"}],
}


async def plant(cluster, folder):
    for name, content in FILES.items():
        await cluster.fs.write_bytes(f"{folder}/{name}", content)


async def survey(cluster, folder, *facts):
    return {
        entry.path.removeprefix(f"{folder}/"): [getattr(entry, fact) for fact in facts]
        async for entry in cluster.fs.walk(folder)
    }


def avro(records):
    fastavro.writer(file := io.BytesIO(), SCHEMA, records, codec="deflate", sync_interval=100)
    return file.getvalue()


async def test_it_prints_what_hadoop_prints(cli, java, cluster, folder):
    await plant(cluster, folder)
    lines = [
        f"fs -count {folder} {folder}/*",
        f"fs -count -v -q -h {folder}",
        f"fs -count -v -u {folder}",
        f"fs -count -v -x -e -s {folder} {folder}/big",
        f"fs -count -v -q -t ssd,DISK {folder}",
        f"fs -count -v -u -t {folder}",
        f"fs -stat {folder}/sub",
        f"fs -stat %a,%A,%b,%F,%g,%n,%o,%r,%u,%x,%X,%y,%Y,%%,%q,% {folder}/*",
        f"fs -setrep -w 1 {folder}",
    ]
    *theirs, room = await java(*lines, "fs -df -h")
    for line, done in zip(lines, theirs, strict=True):
        assert (await cli(*line.split())).out == done.out != "", line
    ours = (await cli("fs", "-df", "-h")).out
    assert ours.split()[:8] == room.out.split()[:8]  # the use changes from moment to moment
    assert re.fullmatch(r".* Use%\n.* \d+%\n", ours)
    assert len(set(map(len, ours.splitlines()))) == 1


@pytest.mark.exhaustive
async def test_quotas_and_snapshots_are_counted_as_hadoop_does(sandbox, cli, java, cluster, folder):
    await plant(cluster, folder)
    admin = ("hadoop", "org.apache.hadoop.hdfs.tools.DFSAdmin")
    for words in ("-setQuota 9", "-setSpaceQuota 1k", "-setSpaceQuota 5g -storageType DISK"):
        await sandbox.run(*admin, *words.split(), folder, user="hdfs")
    await sandbox.run(*admin, "-allowSnapshot", folder, user="hdfs")
    await java(f"fs -createSnapshot {folder} s", f"fs -rm -r -skipTrash {folder}/sub")
    lines = [f"fs -count {flags} {folder}" for flags in ("-q -h", "-u", "-u -t all", "-x", "-s")]
    try:
        for line, done in zip(lines, await java(*lines), strict=True):
            assert (await cli(*line.split())).out == done.out != "", line
    finally:
        await java(f"fs -deleteSnapshot {folder} s")
        await sandbox.run(*admin, "-disallowSnapshot", folder, user="hdfs")


async def test_changes_come_out_as_hadoops(cli, java, cluster, folder):
    changes = [
        "-chmod -R go-rx {}/sub",
        "-chmod -R a+X {}/sub",
        "-chmod +t {}/sub",
        "-chmod 1640 {}/big",
        "-chmod 604 {}/big",
        "-chmod -w {}/z",
        "-chmod u=rwx,g-r,o+w {}/a.txt",
        "-chown -R bob {}/sub",
        "-chown :staff {}/big",
        "-chown carol:ops {}/z",
        "-chgrp ops {}/a.txt",
        "-setrep 2 {}/sub",
        "-cp {0}/sub {0}/copy",
        "-cp -p {0}/sub {0}/z {0}/copy",
        "-cp -f -po {0}/big {0}/copy/z",
    ]
    for side in ("java", "ours"):
        await plant(cluster, f"{folder}/{side}")
    done = await java(*(f"fs {line.format(f'{folder}/java')}" for line in changes), user="hdfs")
    assert {each.code for each in done} == {0}
    for line in changes:
        await cli("fs", *line.format(f"{folder}/ours").split(), "--user", "hdfs")
    root, facts = cluster.as_user("hdfs"), ("owner", "group", "permission", "length", "replication")
    ours, theirs = [await survey(root, f"{folder}/{side}", *facts) for side in ("ours", "java")]
    del ours["copy/z"][2], theirs["copy/z"][2]  # a file that is replaced here keeps its mode
    assert ours == theirs
    times = await survey(root, f"{folder}/ours", "modification_time")
    assert [times[f"copy/{name}"] == times[name] for name in ("sub", "sub/b.txt")] == [True, True]


async def test_what_cannot_be_done_is_named_and_nothing_is_lost(cli, cluster, folder):
    await plant(cluster, folder)
    before = await survey(cluster, folder, "length", "permission", "owner", "replication")
    cases = {
        "-cp {0}/a.txt {0}/big": (1, "already exists.*-f"),
        "-cp -f {0}/a.txt {0}": (1, "into itself"),
        "-cp {0} {0}/sub": (1, "into itself"),
        "-cp -pa {0}/a.txt {0}/new": (2, "ACLs"),
        "-chmod 99 {0}": (2, "'99' is not a mode"),
        "-chown bob {0}/a.txt": (1, "denied"),
        "-chown : {0}": (2, "does not name"),
        "-setrep 0 {0}": (2, "0 replicas"),
        "-setrep 600 {0}/a.txt": (1, "exceeds maximum"),
        "-count -q -t tape {0}": (2, "SSD"),
        "-stat %n": (2, "Add a path"),
    }
    for line, (code, said) in cases.items():
        assert re.search(said, (await cli("fs", *line.format(folder).split(), code=code)).err), line
    assert await survey(cluster, folder, "length", "permission", "owner", "replication") == before
    with pytest.raises(PathIsDirectoryError):
        await cluster.fs.set_replication(folder, 2)
    with pytest.raises(PathNotFoundError):
        await cluster.fs.set_replication(f"{folder}/nope", 2)


async def test_a_copy_streams_more_files_than_there_are_connections(sandbox, folder):
    content = os.urandom(1_100_000)
    async with sandbox.connect(max_requests=2) as cluster:
        for number in range(5):
            await cluster.fs.write_bytes(f"{folder}/from/{number}", content)
        await cluster.fs.copy(f"{folder}/from", f"{folder}/to")
        assert await cluster.fs.read_bytes(f"{folder}/to/4") == content


async def test_a_file_uri_is_copied_to_and_from_this_machine(cli, cluster, folder, tmp_path):
    await plant(cluster, folder)
    await cli("fs", "-cp", "-pt", f"{folder}/sub", f"file://{tmp_path}")
    await cli("fs", "-cp", "-pt", f"file://{tmp_path}/sub/*", f"{folder}/back")
    there, back = [await cluster.fs.stat(f"{folder}/{name}") for name in ("sub/b.txt", "back")]
    assert (back.length, back.modification_time) == (there.length, there.modification_time)


async def test_a_recursive_change_does_not_follow_links(offline, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "outside").touch(0o600)
    (tmp_path / "in/link").symlink_to(tmp_path / "outside")
    await offline("--local", "fs", "-chmod", "-R", "777", tmp_path / "in")
    assert [(tmp_path / name).stat().st_mode & 0o777 for name in ("in", "outside")] == [
        0o777,
        0o600,
    ]


async def test_an_older_namenode_tells_its_size_in_its_metrics(sandbox, cluster):
    class Older(httpx.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            if request.url.params.get("op") == "GETSTATUS":
                request.url = request.url.copy_set_param("op", "NOTYETINVENTED")
            return await super().handle_async_request(request)

    async with (
        await asyncio.to_thread(Older) as transport,
        sandbox.connect(transport=transport) as older,
    ):
        assert (await older.fs.get_status()).capacity == (await cluster.fs.get_status()).capacity


async def test_text_reads_what_hadoops_reads(sandbox, cli, java, cluster, folder):
    text = b"to be\nor not\n" * 30_000
    sales = [
        {"shop": f"é{number}" if number % 2 else None, "cents": number} for number in range(99)
    ]
    files = {
        "read/a.gz": gzip.compress(text) + gzip.compress(b"more\n"),
        "read/gzip-with-no-suffix": gzip.compress(b"hidden\n"),
        "read/a.bz2": bz2.compress(text),
        "read/a.deflate": zlib.compress(text),
        "read/orchard": b"ORCHARD,PAR1\n",
        "read/short": b"a\n",
        "read/void": b"",
        "sales.avro": avro(sales),
    }
    for name, content in files.items():
        await cluster.fs.write_bytes(f"{folder}/{name}", content)
    source = Path(__file__).with_name("WriteSequenceFiles.java")
    await run_java(sandbox, source, f"{folder}/read", f"{folder}/odd")
    whole, records = await java(f"fs -text {folder}/read/*", f"fs -text {folder}/sales.avro")
    assert whole.code == 0
    assert (await cli("fs", "-text", f"{folder}/read/*")).out.split("\n") == whole.out.split("\n")
    ours = (await cli("fs", "-text", f"{folder}/sales.avro")).out
    assert [*map(json.loads, ours.splitlines())] == [*map(json.loads, records.out.splitlines())]

    done = await cli("fs", "-text", f"{folder}/odd/*", f"{folder}/read/short", code=1)
    assert re.fullmatch(r".*MapWritable.*\n.*OwnCodec.*\n", done.err)
    assert done.out == "a\n"
    for name in ("plain", "GzipCodec-block"):
        cut = (await cluster.fs.read_bytes(f"{folder}/read/{name}"))[:-3]
        await cluster.fs.write_bytes(f"{folder}/cut", cut, overwrite=True)
        assert "ends in the middle" in (await cli("fs", "-text", f"{folder}/cut", code=1)).err


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.lzo", b"\0\0\0\1", r"no codec for Hadoop's \.lzo"),
        ("a.gz", b"plain text", "incorrect header"),
        ("a.gz", gzip.compress(b"text")[:-4], "Unexpected end"),
        ("a.avro", avro([{"shop": "x", "cents": 1}] * 99)[:-20], "cannot be shown"),
        ("a.avro", avro([]).replace(b'"long"', b'"lung"'), "schema is damaged"),
    ],
    ids=["lzo", "not gzip", "cut gzip", "cut avro", "bad schema"],
)
async def test_text_refuses_what_it_cannot_read(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    async with Cluster.local() as here, here.fs.open_as_text(tmp_path / name) as chunks:
        with pytest.raises(FileSystemError, match=said):
            _ = [chunk async for chunk in chunks]

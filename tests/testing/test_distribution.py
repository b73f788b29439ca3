"""Finding Java and fetching Hadoop. A script stands in for Maven, so that it can fail."""

import asyncio
import os

import anyio
import pytest

from aioyarnmr.errors import MissingToolError, SandboxError
from aioyarnmr.testing import Sandbox
from aioyarnmr.testing.distribution import fetch_hadoop, find_java

FETCH = """
mkdir jars
for jar in hadoop-common-3.4.2 hadoop-streaming-3.4.2 hadoop-yarn-api-3.4.2 guava-27; do
  touch jars/$jar.jar
done
for n in $(seq 60); do echo "[INFO] Downloaded from central: $n"; done
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Empties the cache, and gives a way to put a script first on PATH."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def install(name, script):
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\nPATH='{path}'\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    return install


def java(release):
    return f"printf '  java.home = /jdk\\n  java.specification.version = {release}\\n' >&2"


def contents(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


async def test_without_java_one_line_says_how_to_install_it(install):
    with pytest.raises(MissingToolError, match=r"^[^\n]*no Java in PATH.*apt install[^\n]*$"):
        await Sandbox().start()


async def test_a_java_home_without_java_is_named(install, monkeypatch):
    install("java", java(17))
    monkeypatch.setenv("JAVA_HOME", "/no/such/jdk")
    with pytest.raises(MissingToolError, match="/no/such/jdk"):
        await Sandbox().start()


async def test_without_maven_one_line_says_how_to_install_it(install):
    install("java", java(17))
    with pytest.raises(MissingToolError, match=r"^[^\n]*apt install maven[^\n]*$"):
        await Sandbox().start()


@pytest.mark.parametrize(("version", "release"), [("3.4.2", "25"), ("3.5.0", "1.8")])
async def test_a_java_that_hadoop_cannot_run_on_is_refused(install, version, release):
    install("java", java(release))
    with pytest.raises(MissingToolError, match=f"Hadoop {version} does not run on Java"):
        await find_java(version)


async def test_jars_are_laid_out_like_the_tarball_with_progress_shown(install, capsys):
    install("mvn", FETCH)
    assert contents(await fetch_hadoop("3.4.2") / "share/hadoop") == [
        "common/hadoop-common-3.4.2.jar",
        "common/lib/guava-27.jar",
        "tools/lib/hadoop-streaming-3.4.2.jar",
        "yarn/hadoop-yarn-api-3.4.2.jar",
    ]
    progress = capsys.readouterr().err
    assert "Fetching Hadoop 3.4.2" in progress
    assert "files fetched" in progress


async def test_fetches_side_by_side_run_maven_once_and_later_ones_need_none(install, tmp_path):
    install("mvn", f"echo run >> {tmp_path}/runs; sleep 0.2\n{FETCH}")
    homes = await asyncio.gather(*(fetch_hadoop("3.4.2") for _ in range(3)))
    (tmp_path / "bin/mvn").unlink()
    assert set(homes) == {await fetch_hadoop("3.4.2")}
    assert (tmp_path / "runs").read_text() == "run\n"


async def test_a_failed_fetch_shows_mavens_words_and_is_not_cached(install):
    install("mvn", f"{FETCH}\necho '[ERROR] no route to the mirror'; exit 1")
    for _ in range(2):
        with pytest.raises(SandboxError, match="no route to the mirror"):
            await fetch_hadoop("3.4.2")


async def test_an_interrupted_fetch_leaves_nothing_in_the_next(install, tmp_path):
    install("mvn", f"mkdir jars; touch jars/half.jar {tmp_path}/begun; exec sleep 600")
    fetch = asyncio.create_task(fetch_hadoop("3.4.2"))
    while not ((tmp_path / "begun").exists() or fetch.done()):  # noqa: ASYNC110
        await anyio.sleep(0.02)
    fetch.cancel()
    with pytest.raises(asyncio.CancelledError):
        await fetch

    install("mvn", FETCH)
    files = contents((await fetch_hadoop("3.4.2")).parent)
    assert "hadoop-3.4.2/share/hadoop/common/lib/guava-27.jar" in files
    assert not [name for name in files if "half" in name]

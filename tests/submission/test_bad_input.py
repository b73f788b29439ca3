"""Each mistake gets a typed error that names it, and nothing is left on the cluster."""

import pytest

from aioyarnmr import (
    Command,
    JavaClass,
    JobDefinitionError,
    LimitError,
    PathExistsError,
    PathNotFoundError,
    PathPermissionError,
    SubmissionError,
    UnreachableError,
    UnsupportedError,
)

MISTAKES = {
    "missing input": ({"inputs": ["/no/such"]}, PathNotFoundError, "/no/such does not exist"),
    "no input": ({"inputs": []}, JobDefinitionError, "no input"),
    "no output": ({"output": None}, JobDefinitionError, "no output"),
    "foreign input": ({"inputs": ["s3a://bucket/x"]}, UnsupportedError, "s3a://bucket"),
    "foreign output": ({"output": "hdfs://elsewhere/x"}, UnsupportedError, "hdfs://elsewhere"),
    "unwritable output": ({"output": "/forbidden"}, PathPermissionError, "output /forbidden"),
    "unknown queue": ({"queue": "nope"}, SubmissionError, "nope"),
    "map memory": ({"map_memory_mb": 10**6}, SubmissionError, "mapreduce.map.memory.mb"),
    "AM memory": ({"am_memory_mb": 10**6}, SubmissionError, "am.resource.mb"),
    "too many tags": ({"tags": list("abcdefghijk")}, SubmissionError, "[Tt]ags"),
    "missing file": ({"files": ["/no/such.txt"]}, PathNotFoundError, "/no/such.txt.*this machine"),
    "missing jar": ({"jar": "nope.jar"}, PathNotFoundError, "nope.jar"),
    "missing HDFS file": ({"files": ["hdfs:///nope"]}, PathNotFoundError, "hdfs:///nope"),
    "not an archive": ({"archives": [__file__]}, JobDefinitionError, "would not unpack"),
    "shell in a link": ({"files": [f"{__file__}#$(id)"]}, JobDefinitionError, r"\$\(id\)"),
    "Hadoop's own link": ({"files": [f"{__file__}#job.xml"]}, JobDefinitionError, "job.xml"),
    "two files, one link": (
        {"files": [f"{__file__}#x", f"{pytest.__file__}#x"]},
        JobDefinitionError,
        "would both be x",
    ),
    "Java-only splits": (
        {"input_format_class": "org.example.HBaseInput"},
        UnsupportedError,
        "org.example.HBaseInput",
    ),
    "mixed APIs": (
        {"combiner": Command("cat"), "input_format_class": JavaClass("org.example.New")},
        JobDefinitionError,
        "new Java API",
    ),
    "Python and a command": ({"combiner": print}, JobDefinitionError, "Python callable"),
    "unused reducer": ({"reducer": Command("cat")}, JobDefinitionError, "never run"),
    "shell in Java's environment": (
        {"mapper": JavaClass("M"), "env": {"X": "$(id)"}},
        JobDefinitionError,
        r"env\['X'\]",
    ),
    "huge command": ({"mapper": Command("x" * 200_000)}, LimitError, "script"),
}


@pytest.mark.parametrize(("settings", "kind", "words"), MISTAKES.values(), ids=MISTAKES)
async def test_a_mistake_is_named_and_leaves_nothing(workspace, settings, kind, words):
    with pytest.raises(kind, match=words):
        await workspace.parked(**settings).submit()
    assert await workspace.leftovers() == []


async def test_an_existing_output_is_refused_and_untouched(workspace):
    await workspace.cluster.fs.write_bytes(f"{workspace.output}/part-00000", b"precious")
    with pytest.raises(FileExistsError, match=f"{workspace.output}.*overwrite=True") as error:
        await workspace.parked().submit()

    assert isinstance(error.value, PathExistsError)
    assert await workspace.leftovers() == ["out"]
    assert await workspace.cluster.fs.read_bytes(f"{workspace.output}/part-00000") == b"precious"


async def test_a_refused_job_leaves_none_of_its_outputs_parents(workspace):
    with pytest.raises(SubmissionError):
        await workspace.parked(output=f"{workspace.folder}/a/b/out", queue="nope").submit()
    assert await workspace.leftovers() == []


async def test_an_unreachable_datanode_is_named(sandbox, workspace, dead_url):
    conf = await workspace.cluster.get_configuration()
    datanode = "localhost:" + conf["dfs.datanode.http.address"].rpartition(":")[2]
    hosts = {datanode: dead_url.removeprefix("http://")}
    async with sandbox.connect(hosts=hosts, retries=1) as cluster:
        with pytest.raises(UnreachableError, match=r"DataNode.*hosts="):
            await workspace.parked(cluster).submit()
    assert await workspace.leftovers() == []


async def test_a_staging_folder_that_cannot_be_made_names_the_setting(workspace):
    conf = {"yarn.app.mapreduce.am.staging-dir": "/forbidden"}
    with pytest.raises(PathPermissionError, match=r"/forbidden/.*staging-dir"):
        await workspace.parked(conf=conf).submit()


async def test_a_staging_folder_of_another_user_is_refused(sandbox, workspace):
    root = f"{workspace.folder}/staging/{sandbox.user}/.staging"
    await workspace.cluster.as_user(sandbox.superuser).fs.mkdir(root, permission=0o777)
    with pytest.raises(PathPermissionError, match=f"belongs to {sandbox.superuser}"):
        await workspace.parked().submit()


async def test_the_clusters_limit_on_cache_files_holds(workspace):
    conf = {"mapreduce.job.cache.limit.max-resources": 1}
    with pytest.raises(LimitError, match="max-resources"):
        await workspace.parked(files=[__file__, pytest.__file__], conf=conf).submit()

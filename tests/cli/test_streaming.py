"""The command lines of Hadoop's Streaming guide give the same output here as through Java."""

import asyncio
import gzip
import shlex
import signal
import zipfile

import pytest

from aioyarnmr import RunState

KEYS = "11.12.1.2.x\n11.14.2.3.y\n11.11.4.1.z\n11.12.1.1\n11.14.2.2.v.w\n9.100.3.4.u\n"
MARKS = "alice\t50\nbruce\t70\nalice\t80\ndan\t75\n"
COUNT = '#!/bin/sh\nawk \'{print "LongValueSum:" $1 "\\t1"}\'\n'
FIELDS = "-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4"
CATS = "-mapper /bin/cat -reducer /bin/cat"
LIB = "org.apache.hadoop.mapred.lib"

# For each, the input and the line. `{shared}` is a folder on the cluster.
GUIDE = {
    "cat and wc": (MARKS, "-mapper /bin/cat -reducer /usr/bin/wc"),
    "field separators": (KEYS, f"{FIELDS} {CATS}"),
    "partitioner": (
        KEYS,
        f"{FIELDS} -D map.output.key.field.separator=. -D mapreduce.job.reduces=3 "
        f"-D mapreduce.partition.keypartitioner.options=-k1,2 {CATS} "
        f"-partitioner {LIB}.KeyFieldBasedPartitioner",
    ),
    "comparator": (
        KEYS.replace("11.12.1.1", "1.13.1.1").replace("11.14.2.2", "1.2.2.2"),
        "-D mapreduce.job.output.key.comparator.class="
        f"org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator {FIELDS} "
        "-D mapreduce.map.output.key.field.separator=. "
        f"-D mapreduce.partition.keycomparator.options=-k2,2nr -D mapreduce.job.reduces=1 {CATS}",
    ),
    "aggregate": (MARKS, "-mapper bin/count.R -reducer aggregate -file bin/count.R"),
    "files and archives": (
        "cachedir.jar/cache.txt\nunpacked/cache.txt\nrenamed\nside.txt\n",
        "-archives {shared}/cachedir.jar,local.zip#unpacked -files {shared}/in#renamed,side.txt "
        "-D mapreduce.job.name=Experiment -mapper 'xargs cat' -reducer cat",
    ),
    "cmdenv, no reducer and no shell": (
        MARKS,
        "-cmdenv EXAMPLE_DIR=/home/example/ -cmdenv N=a=b -reducer NONE -mapper "
        + shlex.quote("""awk -v"x=a|b;$HOME" '{print $1,x,ENVIRON["EXAMPLE_DIR"],ENVIRON["N"]}'"""),
    ),
    "map only, gzipped and lazy": (
        MARKS,
        "-D mapreduce.job.reduces=0 -D mapreduce.output.fileoutputformat.compress=true "
        "-D mapreduce.output.fileoutputformat.compress.codec="
        "org.apache.hadoop.io.compress.GzipCodec -mapper 'cut -f2' -reducer wc -lazyOutput",
    ),
}
ONLY_ON_HADOOP = {
    "a Java mapper": (
        MARKS,
        "-inputformat org.apache.hadoop.mapred.KeyValueTextInputFormat "
        f"-mapper {LIB}.IdentityMapper -reducer /usr/bin/wc",
    ),
    "field selection": (
        "a.b.c.d.e.f.g.h\n1.2.3.4.5.6.7.8\n",
        "-D mapreduce.fieldsel.data.field.separator=. "
        "-D mapreduce.fieldsel.map.output.key.value.fields.spec=6,5,1-3:0- "
        "-D mapreduce.fieldsel.reduce.output.key.value.fields.spec=0-2:5- "
        "-D mapreduce.map.output.key.class=org.apache.hadoop.io.Text "
        f"-mapper {LIB}.FieldSelectionMapReduce -reducer {LIB}.FieldSelectionMapReduce",
    ),
    "XML records": (
        "<r>a</r> no <r>b</r>\n",
        "-inputreader StreamXmlRecordReader,begin=<r>,end=</r> -mapper cat",
    ),
    "neither mapper nor reducer": (MARKS, ""),
    "typed bytes": (MARKS, "-io typedbytes -mapper cat -reducer cat -numReduceTasks 1"),
}
LINES = GUIDE | ONLY_ON_HADOOP
QUICKLY = (
    *("-D", "mapreduce.job.ubertask.enable=true", "-D", "mapreduce.job.maps=1"),
    *("-D", "mapreduce.client.progressmonitor.pollinterval=200"),
)


@pytest.fixture
def here(tmp_path):
    """A working directory with what the lines send."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/count.R").write_text(COUNT)  # its name could be a class's
    (tmp_path / "side.txt").write_text("beside\n")
    for name in ("local.zip", "cachedir.jar"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("cache.txt", f"cached in {name}\n")
    return tmp_path


def words_of(name, shared):
    return shlex.split(LINES[name][1].replace("{shared}", str(shared)))


def unpacked(files):
    return {
        name: gzip.decompress(data) if name.endswith(".gz") else data
        for name, data in files.items()
    }


async def locally(offline, here, name):
    (here / "in").write_text(LINES[name][0])
    words = ("-jt", "local", *QUICKLY, *words_of(name, here), "-input", "in", "-output", "out")
    await offline("streaming", *words, cwd=here)
    return unpacked({file.name: file.read_bytes() for file in (here / "out").iterdir()})


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name == "files and archives" else pytest.mark.exhaustive)
        for name in LINES
    ],
)
async def test_a_line_gives_javas_output(sandbox, cli, offline, cluster, folder, here, name):
    fs = cluster.fs
    await fs.write_bytes(f"{folder}/in", LINES[name][0].encode())
    await fs.upload(here / "cachedir.jar", f"{folder}/cachedir.jar")
    words = ("streaming", *QUICKLY, *words_of(name, await fs.qualify(folder)))
    words += ("-input", f"{folder}/in", "-output")

    async def output(run, path):
        await run(*words, path, cwd=here)
        files = await fs.listdir(path)
        return unpacked({file.name: await fs.read_bytes(file.path) for file in files})

    java, ours = await asyncio.gather(
        output(lambda *words, cwd: sandbox.run("mapred", *words, cwd=cwd), f"{folder}/java"),
        output(cli, f"{folder}/ours"),
    )
    assert any(java.values())
    assert ours == java
    if name in GUIDE:
        assert await locally(offline, here, name) == java


@pytest.mark.parametrize(
    ("name", "part", "expected"),
    [
        ("aggregate", "part-00000", "alice\t2\nbruce\t1\ndan\t1\n"),
        ("comparator", "part-00000", "9.100.3.4\tu\n11.14.2.3\ty\n1.13.1.1\t\n"),
        ("cmdenv, no reducer and no shell", "part-00000", "alice a|b;$HOME /home/example/ a=b\t"),
        ("map only, gzipped and lazy", "part-00000.gz", "50\t\n70\t\n"),
    ],
)
async def test_a_line_runs_with_no_hadoop(offline, here, name, part, expected):
    assert (await locally(offline, here, name))[part].decode().startswith(expected)


async def test_inputs_are_split_at_commas_outside_braces(offline, tmp_path):
    for name in "abcd":
        (tmp_path / name).write_text(f"{name}\n")
    line = "jar /usr/lib/hadoop-streaming.jar -fs local -input {a,b},c -output out -mapper cat"
    done = await offline(*line.split(), "--json", cwd=tmp_path)
    assert (done.json["state"], done.json["diagnosis"]) == ("SUCCEEDED", None)
    assert (tmp_path / "out/part-00000").read_text().split() == ["a", "b", "c"]
    assert "already exists" in (await offline(*line.split(), cwd=tmp_path, code=1)).err


async def test_a_failure_shows_the_commands_last_words(offline, tmp_path):
    (tmp_path / "in").write_text("x\n")
    words = ("--local", *QUICKLY, "-input", "in", "-output", "out", "-verbose", "-Dmy.password=pw1")
    mapper = "sh -c 'echo no good >&2; exit 7'"
    done = await offline("streaming", *words, "-mapper", mapper, cwd=tmp_path, code=1)
    assert done.out.startswith("job_local")
    assert done.err.count("exited with 7") == 1
    assert "\nno good" in done.err
    assert "mapreduce.job.maps=1" in done.err
    assert "pw1" not in done.err


async def test_ctrl_c_kills_a_local_job_and_says_so(offline, tmp_path):
    (tmp_path / "in").write_text("x\n")
    words = ("streaming", "--local", "-input", "in", "-output", "out", "-mapper", "sleep 600")
    assert "no background" in (await offline(*words, "-background", cwd=tmp_path, code=2)).err
    async with offline.start(*words, cwd=tmp_path) as process:
        await process.stderr.readline()
        process.send_signal(signal.SIGINT)
        _, err = await process.communicate()
    assert (process.returncode, b"Killing job_local" in err) == (130, True)
    assert [file.name for file in tmp_path.iterdir()] == ["in"]


async def test_ctrl_c_leaves_a_job_on_yarn_running_and_says_so(cli, workspace):
    words = ("-input", workspace.input, "-output", workspace.output, "-mapper", "cat")
    settings = (f"-Dmapreduce.job.tags={workspace.tag}", "-Dmapred.job.queue.name=parked")
    async with cli.start("streaming", *settings, *words) as process:
        job_id = (await process.stdout.readline()).decode().strip()
        await process.stderr.readline()
        process.send_signal(signal.SIGINT)
        _, err = await process.communicate()
    assert process.returncode == 130
    assert f"aioyarnmr job -kill {job_id}" in err.decode()
    assert await (await workspace.cluster.get_job(job_id)).get_job_state() is RunState.PREP


async def test_two_dashes_and_a_script_that_is_not_sent_work_locally(offline, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/up.sh").write_text("#!/bin/sh\ntr a-z A-Z\n")
    (tmp_path / "bin/up.sh").chmod(0o755)
    (tmp_path / "in").write_text("fox\n")
    words = ("--local", "streaming", "--input", "in", "--output=out", "--mapper", "bin/up.sh")
    refused = await offline(*words, "-files", "bin/up.sh", cwd=tmp_path, code=2)
    assert refused.err.endswith("Write -mapper up.sh.\n")
    await offline(*words, cwd=tmp_path)
    assert (tmp_path / "out/part-00000").read_text() == "FOX\t\n"


async def test_the_advice_for_a_helper_that_cannot_be_imported_mends_the_job(offline, tmp_path):
    (tmp_path / "main.py").write_text("import helper\n")
    (tmp_path / "helper.py").write_text("print('helped')\n")
    words = ("--local", "streaming", "-input", "main.py", "-output", "out")
    words += ("-files", "main.py,helper.py", "-mapper", "python3 main.py")
    assert "add PYTHONPATH=. to -cmdenv" in (await offline(*words, cwd=tmp_path, code=1)).err
    await offline(*words, "-cmdenv", "PYTHONPATH=.", cwd=tmp_path)
    assert (tmp_path / "out/part-00000").read_text().startswith("helped")

"""What a local task is given, and what is learnt of it."""

import bz2
import gzip
import shlex
import shutil
import zlib

import pytest

from aioyarnmr import JavaClass, JobDefinitionError, JobFailedError, UnsupportedError
from aioyarnmr.errors import LogNotFoundError, TaskNotFoundError
from aioyarnmr.models.diagnosis import Cause

COMPRESS = "mapreduce.output.fileoutputformat.compress"


async def failure_of(job):
    with pytest.raises(JobFailedError) as raised:
        await job.run()
    return raised.value


async def test_a_task_sees_its_settings_and_not_the_clients_secrets(bench, monkeypatch):
    monkeypatch.setenv("CLIENT_SECRET", "hidden")
    monkeypatch.setenv("LISTED", "listed")
    job = bench.job(
        mapper='touch "$TMPDIR/usable" && env',
        num_reduce_tasks=0,
        env={"OWN": "a 'b' $c"},
        conf={
            "my.own-key": "value",
            "stream.addenvironment": "ADDED=1=2",
            "mapreduce.map.env": "FIRST=1,SECOND=$FIRST:2",
            "mapreduce.reduce.env": "OTHER_PHASE=1",
            "yarn.nodemanager.env-whitelist": "JAVA_HOME,LISTED",
        },
    )
    await job.run()
    lines = (bench.output / "part-00000").read_text().splitlines()
    seen = dict(line.removesuffix("\t").partition("=")[::2] for line in lines)
    wanted = {
        "OWN": "a 'b' $c",
        "my_own_key": "value",
        "ADDED": "1=2",
        "SECOND": "1:2",
        "LISTED": "listed",
        "mapreduce_job_id": job.id,
        "mapreduce_task_attempt_id": f"attempt{job.id[3:]}_m_000000_0",
        "map_input_file": f"file://{job.inputs[0]}",
        "CLIENT_SECRET": None,
        "OTHER_PHASE": None,
    }
    assert {name: seen.get(name) for name in wanted} == wanted


async def test_tasks_get_copies_of_the_cache_files_as_they_were_at_submit(bench):
    script, table, folder = (bench.folder / name for name in ("run.sh", "table", "folder"))
    script.write_text("#!/bin/sh\ncat renamed folder/inner\n")
    table.write_text("table\n")
    folder.mkdir()
    (folder / "inner").write_text("inner\n")
    damage = "chmod u+w renamed; echo damaged > renamed; rm folder/inner"
    job = bench.job(mapper=f"run.sh; {damage}", files=[script, f"{table}#renamed", folder])
    await job.submit()
    script.unlink()
    assert await job.wait_for_completion()
    assert (bench.output / "part-00000").read_text().split() == ["inner", "table"]
    assert (table.read_text(), (folder / "inner").read_text()) == ("table\n", "inner\n")


async def test_archives_are_unpacked_under_their_names(bench):
    (bench.folder / "content/bin").mkdir(parents=True)
    (bench.folder / "content/bin/hello").write_text("#!/bin/sh\necho $0\n")
    zipped, tarred = (
        shutil.make_archive(bench.folder / "a", kind, bench.folder / "content")
        for kind in ("zip", "gztar")
    )
    output = await bench.run(
        mapper="a.zip/bin/hello; tools/bin/hello", archives=[zipped, f"{tarred}#tools"]
    )
    assert output.split() == [b"a.zip/bin/hello", b"tools/bin/hello"]


@pytest.mark.parametrize("name", ["broken.zip", "broken.tgz"])
async def test_a_broken_archive_is_named(bench, name):
    (bench.folder / name).write_bytes(b"no archive" * 100)
    error = await failure_of(bench.job(archives=[bench.folder / name]))
    assert f"Cannot unpack the archive {name}" in str(error)


@pytest.mark.parametrize("name", ["in.gz", "in.deflate"])
async def test_an_input_that_cannot_be_decompressed_is_named(bench, name):
    job = bench.job(b"plain text\n", name=name)
    assert f"Cannot read the input {job.inputs[0]}" in str(await failure_of(job))


@pytest.mark.parametrize(
    ("codec", "suffix", "module"),
    [("Gzip", "gz", gzip), ("BZip2", "bz2", bz2), ("Default", "deflate", zlib)],
)
async def test_the_output_is_compressed_on_request(bench, codec, suffix, module):
    conf = {COMPRESS: True, f"{COMPRESS}.codec": f"org.apache.hadoop.io.compress.{codec}Codec"}
    await bench.job(b"k\tv\n", conf=conf).run()
    assert module.decompress((bench.output / f"part-00000.{suffix}").read_bytes()) == b"k\tv\n"


async def test_a_lazy_output_has_no_empty_parts_but_keeps_a_tasks_own_files(bench):
    await bench.job(
        reducer='cat; echo x > "$mapreduce_task_output_dir/own-$mapreduce_task_partition"',
        num_reduce_tasks=2,
        output_format_class="org.apache.hadoop.mapred.lib.LazyOutputFormat",
    ).run()
    names = sorted(path.name for path in bench.output.iterdir())
    assert names == ["_SUCCESS", "own-0", "own-1", "part-00001"]


async def test_a_job_with_a_null_output_needs_no_folder(bench):
    job = bench.job(output=None, output_format_class="NullOutputFormat")
    await job.run()
    assert (await job.get_counters()).find_counter("TaskCounter", "REDUCE_OUTPUT_RECORDS") == 1
    assert bench.beside_output() == []


async def test_an_empty_folder_of_input_gives_an_empty_part(bench):
    (bench.folder / "empty").mkdir()
    assert await bench.run(inputs=[bench.folder / "empty"], reducer="wc -l") == b""


async def test_a_mapper_may_leave_its_input_unread(bench):
    assert await bench.run(b"line\n" * 500_000, mapper="head -1") == b"line\t\n"


async def test_a_failure_can_be_overlooked_on_request(bench):
    conf = {"stream.non.zero.exit.is.failure": False}
    assert await bench.run(b"a\n" * 500_000, mapper="head -1; exit 3", conf=conf) == b"a\t\n"


async def test_reporter_lines_count_and_the_rest_is_logged(bench):
    lines = [
        *("reporter:counter:é,n,5", "reporter:counter:é,n,-2", "reporter:counter:é,n,1.5"),
        *("reporter:status:half way", "hello"),
    ]
    job = bench.job(mapper=f"printf '%s\\n' {shlex.join(lines)} >&2; printf end >&2")
    await job.run()
    [task] = await job.get_task_reports("MAP")
    assert dict((await job.get_counters())["é"]) == dict(task.counters["é"]) == {"n": 3}
    assert (task.status, task.progress, task.state) == ("half way", 1, "SUCCEEDED")
    log = await job.tail_log("stderr", task.successful_attempt)
    assert log == "Cannot parse reporter line: reporter:counter:é,n,1.5\nhello\nend\n"
    with pytest.raises(LogNotFoundError):
        await job.tail_log("stdout", task.successful_attempt)
    with pytest.raises(TaskNotFoundError):
        await job.tail_log("stderr", task.id.attempt(1))


async def test_too_many_counters_fail_the_job(bench):
    job = bench.job(mapper="seq -f reporter:counter:group,%g,1 121 >&2")
    assert "Too many counters: 121 max=120" in str(await failure_of(job))


async def test_a_failed_command_is_diagnosed_from_its_log(bench):
    job = bench.job(mapper="echo the reason >&2; exit 3")
    diagnosis = (await failure_of(job)).diagnosis
    assert (diagnosis.cause, diagnosis.exit_code) == (Cause.COMMAND_FAILED, 3)
    assert (diagnosis.details, diagnosis.input_file) == ("the reason", f"file://{job.inputs[0]}")
    assert bench.beside_output() == []


async def test_a_python_exception_reaches_the_caller(bench):
    error = await failure_of(bench.job(mapper=lambda line: [(line, 1 / 0)]))
    assert error.diagnosis.cause is Cause.PYTHON_EXCEPTION
    assert "ZeroDivisionError" in str(error)


@pytest.mark.parametrize("failure", ["exit 1", "kill -9 $PPID; sleep 600"])
async def test_only_the_attempt_that_succeeds_counts(bench, failure):
    mapper = (
        "cat; echo reporter:counter:own,runs,1 >&2; "
        f"if [[ $mapreduce_task_attempt_id = *_0 ]]; then {failure}; fi"
    )
    job = bench.job(mapper=mapper, max_map_attempts=2)
    await job.run()
    [task] = await job.get_task_reports("MAP")
    counters = await job.get_counters()
    assert [attempt.state for attempt in task.attempts] == ["FAILED", "SUCCEEDED"]
    assert counters["own"]["runs"] == counters.find_counter("JobCounter", "NUM_FAILED_MAPS") == 1
    assert (bench.output / "part-00000").read_bytes() == b"line\t\n"


async def test_a_silent_task_is_timed_out(bench):
    job = bench.job(mapper="sleep 600", max_map_attempts=1, conf={"mapreduce.task.timeout": 300})
    assert (await failure_of(job)).diagnosis.cause is Cause.TIMEOUT


async def test_a_task_that_reports_outlives_its_timeout(bench):
    mapper = "for _ in {1..25}; do echo reporter:status:busy >&2; sleep 0.2; done; cat"
    conf = {"mapreduce.task.timeout": 4000}
    assert await bench.run(mapper=mapper, max_map_attempts=1, conf=conf) == b"line\t\n"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"mapper": JavaClass("org.example.Map")}, "org.example.Map"),
        ({"reducer": JavaClass("org.example.Sum", api="old")}, "org.example.Sum"),
        ({"mapper": None}, "no mapper"),
        ({"partitioner_class": "TotalOrderPartitioner"}, "TotalOrderPartitioner"),
        ({"grouping_comparator_class": "org.example.Group"}, "org.example.Group"),
        ({"input_format_class": "SequenceFileInputFormat"}, "SequenceFileInputFormat"),
        ({"output_format_class": "SequenceFileOutputFormat"}, "SequenceFileOutputFormat"),
        ({"conf": {"stream.map.output": "typedbytes"}}, "TypedBytes"),
        ({"conf": {COMPRESS: True, f"{COMPRESS}.codec": "x.SnappyCodec"}}, "SnappyCodec"),
        ({"conf": {"mapreduce.map.failures.maxpercent": 5}}, "failures.maxpercent"),
        ({"name": "in.zst"}, "in.zst"),
    ],
)
async def test_what_needs_java_is_refused_by_name_and_changes_nothing(bench, settings, named):
    (bench.output / "old").mkdir(parents=True)
    with pytest.raises(UnsupportedError, match=f"{named}.*Sandbox"):
        await bench.job(**settings, overwrite=True).submit()
    assert bench.beside_output() == ["out"]
    assert (bench.output / "old").exists()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"map_output_key_class": "IntWritable"}, "mapreduce.map.output.key.class"),
        ({"conf": {"stream.num.map.output.key.fields": 0}}, "at least one field"),
        ({"combiner": "cat", "conf": {"stream.map.output": "rawbytes"}}, "stream.reduce.output"),
        (
            {
                "sort_comparator_class": "KeyFieldBasedComparator",
                "conf": {"mapreduce.partition.keycomparator.options": "-k1,x"},
            },
            "-k1,x",
        ),
    ],
)
async def test_settings_that_would_fail_a_task_are_refused_at_submit(bench, settings, named):
    with pytest.raises(JobDefinitionError, match=named):
        await bench.job(**settings).submit()

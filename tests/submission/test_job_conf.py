"""From a definition to Hadoop's keys and the launch context, with no cluster."""

import pytest

from aioyarnmr import Command, Configuration, ConfigurationError, JavaClass, Job, JobID
from aioyarnmr.runners.protocol import PreparedJob
from aioyarnmr.runners.staging import JobRecord
from aioyarnmr.submission.job_conf import configure
from aioyarnmr.yarn.launch_context import launch_context

OLD, NEW = JavaClass("Old", api="old"), JavaClass("New")


async def conf_of(site=None, **settings):
    return (await configure(Job(**settings), Configuration(site))).conf


async def context_of(site=None, **settings):
    return launch_context(
        PreparedJob(JobRecord(JobID("job_1_1"), ""), await conf_of(site, **settings)), {}
    )


@pytest.mark.parametrize(
    ("settings", "apis"),
    [
        ({}, ("true", "true")),
        ({"mapper": NEW, "reducer": OLD}, ("true", "false")),
        ({"mapper": OLD, "reducer": NEW}, ("false", "true")),
        ({"mapper": OLD}, ("false", "false")),
        ({"reducer": Command("cat")}, ("false", "false")),
        ({"conf": {"mapred.mapper.class": "Old"}}, ("false", "false")),
        ({"input_format_class": "org.apache.hadoop.mapred.TextInputFormat"}, ("false", "false")),
    ],
)
async def test_each_side_gets_the_api_of_its_classes(settings, apis):
    conf = await conf_of(**settings)
    assert (conf["mapred.mapper.new-api"], conf["mapred.reducer.new-api"]) == apis


async def test_short_names_follow_the_api():
    names = {"output_format_class": "SequenceFileOutputFormat", "output_key_class": "Text"}
    old, new = await conf_of(mapper=OLD, **names), await conf_of(mapper=NEW, **names)
    assert old["mapred.output.format.class"] == "org.apache.hadoop.mapred.SequenceFileOutputFormat"
    assert new["mapreduce.job.outputformat.class"].startswith("org.apache.hadoop.mapreduce.lib.out")
    assert new["mapreduce.job.output.key.class"] == "org.apache.hadoop.io.Text"


async def test_one_switch_covers_both_kinds_of_speculation():
    conf = await conf_of(speculative_execution=False, map_speculative_execution=True)
    assert (conf["mapreduce.map.speculative"], conf["mapreduce.reduce.speculative"]) == (
        *("true", "false"),
    )


async def test_the_sites_classpath_is_kept_and_streaming_is_sought_beside_it():
    site = {"mapreduce.application.classpath": "/opt/h/share/hadoop/mapreduce/*,\n /extra"}
    classpath = (await context_of(site, mapper=Command("cat"))).environment["CLASSPATH"].split(":")
    assert classpath[0] == "$PWD"
    assert {"/extra", "/opt/h/share/hadoop/tools/lib/*", "job.jar/*"} <= set(classpath)
    assert "/opt/cloudera/parcels/CDH/lib/hadoop-mapreduce/hadoop-streaming.jar" in classpath
    assert "tools" not in (await context_of(site, mapper=NEW)).environment["CLASSPATH"]


async def test_a_framework_archive_must_be_on_the_classpath():
    with pytest.raises(ConfigurationError, match="unpacked as mr,"):
        await conf_of({"mapreduce.application.framework.path": "/apps/hadoop.tgz#mr"})


async def test_the_masters_environment_extends_what_is_set():
    site = {
        "yarn.app.mapreduce.am.env": "A=1, LD_LIBRARY_PATH=/x",
        "yarn.app.mapreduce.am.env.B": "2,3",
    }
    environment = (await context_of(site)).environment
    assert (environment["A"], environment["B"]) == ("1", "2,3")
    assert environment["LD_LIBRARY_PATH"] == "$PWD:$HADOOP_COMMON_HOME/lib/native:/x"

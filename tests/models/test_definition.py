"""A job's settings are checked as they are assigned, and live in its configuration."""

from pathlib import Path

import pytest

from aioyarnmr import Command, JavaClass, Job, JobDefinitionError, JobID, JobPriority


def test_a_keyword_an_attribute_and_a_hadoop_key_are_one_setting():
    job = Job(conf={"mapred.reduce.tasks": "3", "mapreduce.job.queuename": "old"}, queue="new")
    assert (job.num_reduce_tasks, job.queue) == (3, "new")

    job.num_reduce_tasks = 0
    assert job.conf["mapreduce.job.reduces"] == "0"
    job.num_reduce_tasks = None
    assert (job.num_reduce_tasks, "mapreduce.job.reduces" in job.conf) == (1, False)


def test_replacing_the_configuration_keeps_the_attributes():
    job = Job(name="kept", conf={"dropped": 1})
    job.conf = {"added": 2}
    assert dict(job.conf) == {"added": "2", "mapreduce.job.name": "kept"}


def test_a_job_does_not_share_the_mappings_that_it_is_given():
    conf, env = {"a": "1"}, {"A": "1"}
    job = Job(conf=conf, env=env, name="x")
    env["A"] = "2"
    assert (conf, job.env["A"]) == ({"a": "1"}, "1")


@pytest.mark.parametrize("inputs", ["/a", ["/a"], iter(["/a"]), Path("/a")])
def test_one_input_needs_no_list(inputs):
    assert list(map(str, Job(inputs=inputs).inputs)) == ["/a"]


@pytest.mark.parametrize("priority", [JobPriority.HIGH, 4, "HIGH", " high ", "4"])
def test_a_priority_is_a_name_or_a_number(priority):
    assert Job(priority=priority).priority is JobPriority.HIGH


def test_cache_methods_add_to_their_lists():
    job = Job(files=["a"])
    job.add_cache_file("b#c")
    job.add_cache_archive("d.zip")
    job.add_file_to_class_path("e.jar")
    job.add_archive_to_class_path("f.zip")
    assert job.files + job.archives + job.libjars + job.classpath_archives == (
        *("a", "b#c", "d.zip", "e.jar", "f.zip"),
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"mapper": "cat"}, r"Command\('cat'\) or mapper=JavaClass\('cat'\)"),
        ({"reducer": 3}, "reducer"),
        ({"num_reduce_tasks": -1}, "num_reduce_tasks: -1"),
        ({"priority": "urgent"}, "VERY_HIGH"),
        ({"tags": ["a,b"]}, "tags: 'a,b'"),
        ({"tags": ["é"]}, "tags"),
        ({"output": ""}, "output"),
        ({"output": "/out/${user.name}"}, r"\$\{user.name}"),
        ({"name": "${env.SECRET}"}, "Hadoop would replace"),
        ({"env": {"A B": "c"}}, "A B"),
        ({"idempotency_key": ""}, "idempotency_key"),
    ],
)
def test_a_wrong_value_is_refused_where_it_is_written(settings, words):
    with pytest.raises(JobDefinitionError, match=words):
        Job(**settings)


def test_a_misspelt_attribute_is_refused():
    with pytest.raises(AttributeError, match="num_reducers"):
        Job().num_reducers = 2


@pytest.mark.parametrize("make", [lambda: Command(" "), lambda: JavaClass("not a class")])
def test_a_role_must_name_something(make):
    with pytest.raises(JobDefinitionError):
        make()


def test_an_id_is_written_as_hadoop_writes_it():
    job_id = JobID(" application_17_42\n")
    assert (job_id, job_id.application_id) == ("job_17_0042", "application_17_0042")

"""Hadoop's flags are taken as they are typed, or refused by name."""

import shlex

import pytest

from aioyarnmr.cli import parse

JOB = "streaming -input a -output b"


def read(line):
    return parse(shlex.split(line))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{JOB} -mapdebug x", "-mapdebug is not supported. YARN runs no"),
        (f"{JOB} -inputf x", "-inputf is not supported"),
        (f"{JOB} -filesx", "-filesx is not supported"),
        (f"{JOB} -jt rm:8032", "-jt: only `local`"),
        (f"{JOB} -D novalue", "write name=value"),
        (f"{JOB} -numReduceTasks -1", "whole number"),
        (f"{JOB} stray", "stray"),
        (f"{JOB} -io json", "-io"),
        ("streaming -input a", "-output"),
        ("job -fail-task x", "use -kill-task"),
        ("job status x", "-status"),
        ("job", "give one of -status"),
        ("fs -setfacl -b x", "-setfacl is not supported"),
        ("fs -put -p a b", "-p is not supported"),
        ("fs -rm -safely a", "-safely is not supported"),
        ("fs -fs hdfs://other -rm a", "only `local`"),
        ("fs -rm a --local --url http://localhost:1", "Choose one"),
        ("fs -ls --timeout 0", "positive"),
        ("jar -libjar x a.jar", "-libjar is not supported"),
        ("jar", "give a jar"),
        ("distcp a b", "distcp is not supported"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(line, words, capsys):
    with pytest.raises(SystemExit, match="2"):
        read(line)
    out, err = capsys.readouterr()
    assert words in err
    assert (out, len(err.splitlines())) == ("", 2)


def test_options_add_up_wherever_they_stand():
    args = read(
        "-Da=1 --user job streaming -D b=x=y -input p q -files f,g -output o -input r "
        "-jobconf c=-k1,2 -files h --json"
    )
    assert args.settings == [("a", "1"), ("b", "x=y"), ("c", "-k1,2")]
    assert (args.input, args.files) == (["p", "q", "r"], ["f", "g", "h"])
    assert (args.user, args.json) == ("job", True)


def test_a_verb_takes_options_before_and_after_it_and_odd_names_after_two_dashes():
    args = read("fs -D a=1 --user=bob -rm x -r y --json")
    assert (args.paths, args.recursive, args.user, args.json) == (["x", "y"], True, "bob", True)
    assert read("fs -rm -f -- -r -Dx").paths == ["-r", "-Dx"]


def test_all_that_follows_a_jar_is_the_drivers():
    theirs = ["--", "-Da=1", "--json", "--help", "", "-files", "x"]
    args = parse(["jar", "--queue", "etl", "a.jar", *theirs])
    assert (args.queue, args.arguments, args.json, args.files) == ("etl", theirs, False, [])


def test_streamings_own_jar_needs_no_driver_unless_it_is_given_an_input_format(tmp_path):
    jar = tmp_path / "hadoop-streaming-3.4.2.jar"
    line = f"jar {jar} -input a -output b"
    assert read(f"{line} -inputformat x.Y").handler.__name__ == "streaming"
    jar.touch()
    assert read(line).handler.__name__ == "streaming"
    assert read(f"{line} -inputformat x.Y").handler.__name__ == "jar"


@pytest.mark.parametrize("line", ["--help", "streaming -info", "fs -ls --help", "job -help"])
async def test_help_imports_none_of_the_library(offline, line):
    done = await offline(*line.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.out.startswith("usage: aioyarnmr")
    imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "argparse" in imported
    assert not imported & {"aioyarnmr._public", "httpx", "pydantic", "rich"}


async def test_with_no_cluster_it_says_how_to_name_one(offline):
    done = await offline("fs", "-ls", code=2)
    assert "--url http://" in done.err
    assert "Cluster" not in done.err


async def test_a_cluster_that_is_down_is_not_taken_for_a_missing_file(offline, dead_url):
    done = await offline("fs", "-test", "-e", "/x", "--url", dead_url, code=3)
    assert dead_url in done.err
    assert len(done.err.splitlines()) == 1

import pickle
import runpy
from pathlib import Path, PurePosixPath

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aioyarnmr.conf import Configuration, is_sensitive
from aioyarnmr.errors import ConfigurationError, JobStateError

INCLUDE = '<include xmlns="http://www.w3.org/2001/XInclude" href="{}"/>'


def site(body):
    return f"<configuration>{body}</configuration>"


def test_python_values_are_written_as_hadoop_writes_them():
    conf = Configuration({"a": True, "b": 3, "c": 0.5, "d": PurePosixPath("/x"), "e": ["y", 2]})
    assert dict(conf) == {"a": "true", "b": "3", "c": "0.5", "d": "/x", "e": "y,2"}


@pytest.mark.parametrize("value", [None, b"x", {"x"}, ["x,y"]])
def test_a_value_with_no_faithful_text_is_refused(value):
    with pytest.raises(ConfigurationError, match="Cannot set a"):
        Configuration({"a": value})


def test_an_old_key_and_its_present_name_are_one_setting():
    conf = Configuration({"mapred.job.name": "count"})
    assert conf.setdefault("mapreduce.job.name", "other") == "count"
    assert list(conf) == ["mapreduce.job.name"]
    del conf["mapred.job.name"]
    assert not conf


def test_copies_keep_references_unexpanded():
    conf = Configuration({"a": "${b}/${user.name}", "b": 1})
    conf.variables["user.name"] = "alice"
    for copy in (conf.copy(), pickle.loads(pickle.dumps(conf))):
        copy["b"] = 2
        assert (copy["a"], conf["a"]) == ("2/alice", "1/alice")
    merged = Configuration()
    merged.update(conf, b=3)
    assert merged["a"] == "3/${user.name}"


def test_a_common_default_can_be_referred_to_without_being_set():
    conf = Configuration({"a": "${hadoop.tmp.dir}/a"})
    conf.variables["user.name"] = "alice"
    assert conf["a"] == "/tmp/hadoop-alice/a"
    assert "hadoop.tmp.dir" not in conf


def test_a_frozen_configuration_refuses_every_change_and_its_copy_does_not():
    conf = Configuration({"a": 1})
    conf.freeze()
    for change in (
        conf.clear,
        lambda: conf.update(a=2),
        lambda: conf.update(Configuration({"a": 2})),
        lambda: conf.add_resource("more.xml"),
    ):
        with pytest.raises(JobStateError):
            change()
    copy = conf.copy()
    copy["a"] = 2
    assert (conf["a"], copy["a"]) == ("1", "2")


def test_an_assigned_value_beats_files_whether_final_or_later(tmp_path):
    file = tmp_path / "more.xml"
    file.write_text(
        site('<property name="a" value="1"/><property name="b" value="1" final="true"/>')
    )
    conf = Configuration({"a": 2})
    conf.add_resource(file)
    conf["b"] = 2
    assert dict(conf) == {"a": "2", "b": "2"}
    assert Configuration.from_xml(conf.copy().to_xml()).is_final("b")


def test_a_bad_value_is_reported_with_its_key_and_file(tmp_path):
    (tmp_path / "yarn-site.xml").write_text(site('<property name="mb" value="2 GB"/>'))
    with pytest.raises(ConfigurationError, match=r"mb='2 GB' in .*yarn-site.xml must be a whole"):
        Configuration.from_dir(tmp_path).get_int("mb", 0)


def test_secrets_stay_out_of_reprs_and_errors():
    conf = Configuration({"fs.s3a.secret.key": "hunter2", "db.password": "hunter2"})
    conf["port"] = "${db.password}"
    assert "hunter2" not in repr(conf)
    for key in conf:
        with pytest.raises(ConfigurationError) as caught:
            conf.get_int(key, 0)
        assert "hunter2" not in str(caught.value)
    assert not is_sensitive("mapreduce.job.output.key.class")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<configuration>\n<property>", "not well-formed XML.*line 2"),
        (site(INCLUDE.format("core-site.xml")), "Break the cycle"),
        (site(INCLUDE.format("http://127.0.0.1/more.xml")), "Only files are included"),
        (None, "no readable site file"),
    ],
)
def test_a_folder_that_cannot_be_read_names_the_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "core-site.xml").write_text(text)
    with pytest.raises(ConfigurationError, match=cause):
        Configuration.from_dir(tmp_path)


def test_a_local_file_may_pull_in_another_as_an_entity(tmp_path):
    (tmp_path / "more.xml").write_text('<property name="a" value="1"/>')
    doctype = '<!DOCTYPE configuration [<!ENTITY more SYSTEM "more.xml">]>'
    (tmp_path / "core-site.xml").write_text(doctype + site("&more;"))
    assert Configuration.from_dir(tmp_path) == {"a": "1"}


@given(st.text(st.characters(min_codepoint=1, max_codepoint=0x2030) | st.sampled_from("&#1;<\r😀")))
def test_any_text_survives_xml(text):
    assert Configuration.from_xml(Configuration({"a": text}).to_xml()).get_raw("a") == text


@pytest.mark.parametrize("text", ["\0", "\ud800", "\uffff"])
def test_text_that_xml_cannot_carry_is_refused(text):
    with pytest.raises(ConfigurationError, match="'a' holds"):
        Configuration({"a": text}).to_xml()


def test_a_servers_xml_reaches_nothing_on_this_machine(tmp_path, monkeypatch):
    file = tmp_path / "private.xml"
    file.write_text(site('<property name="a" value="private"/>'))
    monkeypatch.setenv("PRIVATE", "private")
    body = INCLUDE.format(file) + '<property name="b" value="${env.PRIVATE}"/>'
    conf = Configuration({"c": "${b}"})
    conf.update(Configuration.from_xml(site(body).encode()))
    assert dict(conf) == {"b": "${env.PRIVATE}", "c": "${env.PRIVATE}"}

    entity = f'<!DOCTYPE configuration [<!ENTITY e SYSTEM "{file}">]>{site("&e;")}'
    for document in (entity, "<html>Log in</html>"):
        with pytest.raises(ConfigurationError, match="not a plain Hadoop"):
            Configuration.from_xml(document.encode())


def test_a_redacted_value_is_not_taken_for_the_real_one():
    assert not Configuration.from_xml(site('<property name="a.secret" value="******"/>').encode())


async def test_a_daemons_page_gives_its_site_values_and_none_of_the_defaults(sandbox):
    async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
        page = await client.get(f"{sandbox.url}/conf", params={"user.name": sandbox.user})
    conf = Configuration.from_xml(page.content)
    assert conf["fs.defaultFS"].startswith("hdfs://")
    assert b"io.seqfile.compress.blocksize" in page.content
    assert "io.seqfile.compress.blocksize" not in conf


def test_the_manuals_example_prints_what_it_says(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/configuration.py"))
    assert capsys.readouterr().out.split() == ["/data/today", "4", "268435456"]

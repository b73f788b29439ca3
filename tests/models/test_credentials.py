"""Tokens and token files, as Hadoop writes them."""

from pathlib import Path

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aioyarnmr import ConfigurationError, Credentials, Job, JobDefinitionError, Token
from tests.support.java import run_java

TOKEN = Token(b"\1\2\3", b"\xfb\xff", "HDFS_DELEGATION_TOKEN", "ha-hdfs:ns1")
AS_JAVA_WRITES_IT = "AwECAwL7_xVIREZTX0RFTEVHQVRJT05fVE9LRU4LaGEtaGRmczpuczE"


def test_the_url_form_is_javas():
    assert TOKEN.to_url_string() == AS_JAVA_WRITES_IT
    assert Token.from_url_string(f" {AS_JAVA_WRITES_IT}\r\n") == TOKEN


@pytest.mark.parametrize("text", ["", "é", AS_JAVA_WRITES_IT[:30], AS_JAVA_WRITES_IT[:29]])
def test_a_broken_token_is_refused(text):
    with pytest.raises(ConfigurationError, match="not a whole token"):
        Token.from_url_string(text)


async def test_java_reads_our_files_and_we_read_both_its_formats(sandbox, tmp_path):
    ours = Credentials([TOKEN, Token(b"", b"x" * 300, "kms-dt", "")], {"pässword": b"\0\xff" * 200})
    path = tmp_path / "tokens"
    await anyio.to_thread.run_sync(ours.to_file, path)
    await run_java(sandbox, Path(__file__).with_name("RewriteTokens.java"), path)
    for form in ("WRITABLE", "PROTOBUF"):
        assert await anyio.to_thread.run_sync(Credentials.from_file, f"{path}.{form}") == ours


def test_a_token_file_is_its_owners_alone(tmp_path):
    path = tmp_path / "tokens"
    path.touch(0o666)
    Credentials([TOKEN]).to_file(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [path]


@given(header=st.sampled_from([b"", b"HDTS\0", b"HDTS\1"]), rest=st.binary())
def test_any_file_is_read_or_refused_by_name(tmp_path_factory, header, rest):
    path = tmp_path_factory.getbasetemp() / "fuzzed-tokens"
    path.write_bytes(header + rest)
    try:
        outcome = repr(Credentials.from_file(path))
    except ConfigurationError as error:
        outcome = str(error)
    assert outcome.startswith(("<Credentials", f"{path} cannot be read as a token file"))


def test_each_job_has_its_own_credentials():
    job = Job(credentials=Credentials(secrets={"a": "1"}))
    job.copy().credentials.add_secret_key("b", "2")
    Job().credentials.add_secret_key("c", "3")
    assert job.credentials.secrets == {"a": b"1"}
    assert Job().credentials == Credentials()


def test_a_secret_in_the_wrong_place_is_not_quoted():
    with pytest.raises(JobDefinitionError, match="Credentials") as error:
        Job(credentials={"database": "s3cret"})
    assert "s3cret" not in str(error.value)

"""Delegation tokens: a job's, a client's, and the mistakes that can be made with them."""

import logging
import os
import traceback
from dataclasses import replace
from datetime import UTC, datetime

import anyio
import pytest

from aioyarnmr import (
    AuthenticationError,
    Command,
    Credentials,
    SubmissionError,
    UnsupportedError,
)
from aioyarnmr.hdfs.tokens import fetch_token
from tests.production.suites.support import by_url, check_word_count, logged, tapped, word_count
from tests.support.jobs import TEXT


@pytest.fixture
async def tap(sandbox):
    async with tapped(sandbox.ca_file) as tap:
        yield tap


async def raw_token(cluster, renewer="yarn"):
    """A token just as WebHDFS gives it."""
    return await fetch_token(cluster.backend._hdfs.service, renewer)


async def job_token(cluster, renewer="yarn", service="ha-hdfs:sandbox"):
    return replace(await raw_token(cluster, renewer), kind="HDFS_DELEGATION_TOKEN", service=service)


class TestTokens:
    async def test_each_job_has_a_token_of_its_own(self, sandbox, workspace, tap):
        async with sandbox.connect(transport=tap) as cluster:
            tokens = []
            for name in "ab":
                await workspace.parked(cluster, output=workspace.output + name).submit()
                tokens += tap.job_tokens("HDFS")
        labels = [(token.kind, token.service, token.owner) for token in tokens]
        assert labels == [("HDFS_DELEGATION_TOKEN", "ha-hdfs:sandbox", sandbox.user)] * 2
        assert tokens[0] != tokens[1]
        assert tap.submissions()[-1]["cancel-tokens-when-complete"]

    @pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
    async def test_a_given_token_is_relabelled(self, sandbox, workspace, tap, host):
        raw = await raw_token(workspace.cluster)
        given = replace(raw, service=raw.service.replace("127.0.0.1", host))
        async with sandbox.connect(transport=tap) as cluster:
            await workspace.parked(cluster, credentials=Credentials([given])).submit()
        right = replace(raw, kind="HDFS_DELEGATION_TOKEN", service="ha-hdfs:sandbox")
        assert tap.job_tokens("HDFS") == [right]

    async def test_other_file_systems_get_tokens_too(self, sandbox, workspace, tap):
        site = await workspace.cluster.get_configuration()
        second = {key.replace(".sandbox", ".other"): site[key] for key in site if ".sandbox" in key}
        async with sandbox.connect(transport=tap) as cluster:
            job = workspace.parked(cluster)
            job.conf.update(second)
            job.conf["dfs.nameservices"] = "sandbox,other"
            job.conf["mapreduce.job.hdfs-servers"] = "hdfs://sandbox,hdfs://other"
            with pytest.raises(SubmissionError, match="does not know the nameservice other"):
                await job.submit()
            job.conf["mapreduce.job.hdfs-servers.token-renewal.exclude"] = "other"
            await job.submit()
            assert {each.service for each in tap.job_tokens("HDFS")} == {
                "ha-hdfs:sandbox",
                "ha-hdfs:other",
            }
            job = job.copy(output=workspace.output + "2")
            job.conf["mapreduce.job.hdfs-servers"] = "s3a://bucket"
            with pytest.raises(UnsupportedError, match="s3a:"):
                await job.submit()

    async def test_each_mistake_has_its_own_diagnosis(self, sandbox, cluster, workspace, dead_url):
        nowhere = dead_url.removeprefix("http://")
        async with sandbox.connect(webhdfs=sandbox.httpfs_url) as httpfs:
            mistakes = {
                "renewer is bob": await job_token(cluster, "bob"),
                "renewer is its owner": await job_token(cluster, sandbox.user),
                "not know the nameservice far": await job_token(cluster, service="ha-hdfs:far"),
                "no service, which marks it as HttpFS": await raw_token(httpfs),
                "marks it as HttpFS": await job_token(httpfs, service=""),
                "does not know it: it is from HttpFS": await job_token(httpfs),
                "kind must be": replace(await raw_token(cluster), service=nowhere),
            }
        for words, token in mistakes.items():
            with pytest.raises(SubmissionError, match=words):
                await workspace.parked(credentials=Credentials([token])).submit()
        assert await workspace.leftovers() == []

    async def test_tokens_alone_submit_and_watch(self, sandbox, workspace, monkeypatch, tmp_path):
        credentials = await workspace.cluster.get_credentials()
        await anyio.to_thread.run_sync(credentials.to_file, tmp_path / "tokens")
        monkeypatch.setenv("HADOOP_TOKEN_FILE_LOCATION", str(tmp_path / "tokens"))
        monkeypatch.setenv("KRB5_CONFIG", str(sandbox.krb5_conf))
        async with tapped(sandbox.ca_file) as tap, by_url(sandbox, transport=tap) as cluster:
            job = word_count(workspace, cluster)
            await job.submit()
            states = [status.state async for status in job.watch()]
            assert states[-1] == "SUCCEEDED"
            await check_word_count(job)
        assert "ticket" not in tap.secrets()
        assert [token.kind for token in tap.job_tokens()] == ["HDFS_DELEGATION_TOKEN", "kms-dt"]
        assert not tap.submissions()[-1]["cancel-tokens-when-complete"]

    async def test_a_token_speaks_for_its_owner_alone(self, sandbox, cluster):
        async with by_url(sandbox, auth=await cluster.get_credentials()) as by_token:
            assert await by_token.fs.resolve(".") == f"/user/{sandbox.user}"
            with pytest.raises(AuthenticationError, match="nothing that it takes from bob"):
                await by_token.as_user(sandbox.other_user).fs.listdir("/")
            with pytest.raises(UnsupportedError, match="takes a Kerberos ticket"):
                await by_token.get_credentials()

    async def test_a_token_is_renewed_cancelled_and_replaced(
        self, sandbox, cluster, monkeypatch, tmp_path
    ):
        credentials, path = await cluster.get_credentials(), tmp_path / "tokens"
        (token,) = (each for each in credentials.tokens.values() if each.kind.startswith("RM"))
        assert await cluster.resource_manager.renew_delegation_token(token) > datetime.now(UTC)
        await cluster.resource_manager.cancel_delegation_token(token)
        await anyio.to_thread.run_sync(credentials.to_file, path)
        monkeypatch.setenv("HADOOP_TOKEN_FILE_LOCATION", str(path))
        async with by_url(sandbox) as by_token:
            with pytest.raises(AuthenticationError, match="does not accept the delegation token"):
                await by_token.get_cluster_status()
            await anyio.to_thread.run_sync((await cluster.get_credentials()).to_file, path)
            assert (await by_token.get_cluster_status()).active_nodes == 1

    async def test_javas_client_works_with_our_token_file(self, sandbox, workspace, tmp_path):
        credentials = await workspace.cluster.get_credentials()
        await anyio.to_thread.run_sync(credentials.to_file, tmp_path / "tokens")
        # The sandbox's own command would log in from the keytab.
        java = ["java", f"-Djava.security.krb5.conf={sandbox.krb5_conf}", "-cp", sandbox.classpath]
        done = await anyio.run_process(
            [*java, "org.apache.hadoop.fs.FsShell", "-cat", workspace.input],
            env={**os.environ, "HADOOP_TOKEN_FILE_LOCATION": str(tmp_path / "tokens")},
        )
        assert done.stdout == TEXT

    async def test_secrets_reach_the_task_and_no_log_error_repr_or_job_xml(
        self, sandbox, workspace, tap, caplog, dead_url
    ):
        caplog.set_level(1)
        finder = Command('cat >/dev/null; grep -ac "pa55-w[o]rd" "$HADOOP_TOKEN_FILE_LOCATION"')
        async with sandbox.connect(transport=tap) as cluster:
            credentials = await cluster.get_credentials()
            job = workspace.job(cluster, mapper=finder)
            job.credentials.add_secret_key("database", "pa55-word")
            await job.submit()
            shown = [(await cluster.fs.read_bytes(job.job_file)).decode()]
            await job.run()
            assert [key async for key, _ in job.results()] == ["1"]
            shown.append(await job.tail_log("syslog"))
        nowhere = dead_url.removeprefix("http://")
        unmapped = {"hosts": {f"localhost:{port}": nowhere for port in data_ports(tap)}}
        async with sandbox.connect(auth=credentials, transport=tap, retries=1, **unmapped) as lost:
            await lost.get_cluster_status()
            with pytest.raises(ConnectionError) as failure:
                await lost.fs.read_bytes(workspace.input)
        shown += traceback.format_exception(failure.value)
        things = [cluster, lost, job, job.conf, job.credentials, credentials, sandbox.kerberos()]
        shown += map(repr, [*things, *credentials.tokens.values()])
        text = "\n".join([*shown, logged(caplog)])

        assert set(tap.secrets()) == {"cookie", "token", "ticket", "header"}
        assert "receive_response_headers.complete" in text
        assert any(record.levelno == logging.INFO for record in caplog.records)
        assert tap.leaks(text) == []
        for token in [*tap.job_tokens(), *credentials.tokens.values()]:
            assert token.to_url_string()[:-60] not in text
            assert repr(token.password) not in text
        assert "pa55-word" not in text


def data_ports(tap):
    return {each.url.port for each, _ in tap.exchanges if "namenoderpcaddress" in each.url.params}

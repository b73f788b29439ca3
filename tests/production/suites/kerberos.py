"""Logging in: by keytab, by ticket cache, and as a proxy user."""

import asyncio
import os
import shutil
import sys
from collections import Counter
from dataclasses import replace

import anyio
import httpx
import pytest

from aioyarnmr import (
    AuthenticationError,
    CertificateError,
    Cluster,
    Configuration,
    Credentials,
    Kerberos,
)
from tests.production.suites.drivers import parked
from tests.production.suites.support import by_url, run_example


@pytest.fixture
def kinit(sandbox, monkeypatch):
    """Gets a ticket as a user would."""
    if not shutil.which("kinit"):
        pytest.skip("kinit is not installed (apt install krb5-user)")
    monkeypatch.setenv("KRB5_CONFIG", str(sandbox.krb5_conf))
    return lambda user=None: anyio.run_process(
        ["kinit", "-k", "-t", sandbox.keytab, sandbox.principal(user)]
    )


@pytest.fixture(params=["url", "site files", "one setting"])
def unnamed(request, sandbox, monkeypatch):
    """Connects, in each way, with no word of Kerberos or of the user."""
    site = Configuration.from_dir(sandbox.conf_dir)
    if request.param == "site files":
        monkeypatch.delenv("AIOYARNMR_URL", raising=False)
        monkeypatch.setenv("HADOOP_CONF_DIR", str(sandbox.conf_dir))
        return lambda: Cluster(verify=sandbox.ca_file)
    if request.param == "url":
        return lambda: by_url(sandbox, sandbox.urls[-1])
    conf = {"fs.defaultFS": site["fs.defaultFS"]}
    return lambda: by_url(sandbox, webhdfs=sandbox.webhdfs_urls, conf=conf)


class TestKerberos:
    async def test_the_ticket_is_found_and_names_the_user(self, sandbox, kinit, unnamed, workspace):
        await kinit()
        async with unnamed() as cluster:
            assert await cluster.fs.resolve(".") == f"/user/{sandbox.user}"
            assert cluster.user == sandbox.user
        async with unnamed() as cluster:
            job = workspace.parked(cluster)
            await job.submit()
            assert (await job.get_status()).user == sandbox.user
            assert f"/{sandbox.user}/.staging/" in job.job_file

    async def test_the_ticket_also_fetches_a_drivers_tokens(
        self, sandbox, kinit, unnamed, workspace
    ):
        await kinit()
        async with unnamed() as cluster:
            job = parked(sandbox, workspace, cluster)
            await job.submit()
            assert (await job.get_status()).user == sandbox.user

    async def test_with_no_ticket_one_line_says_what_to_do_and_kinit_mends_it(self, sandbox, kinit):
        async with by_url(sandbox) as cluster:
            with pytest.raises(AuthenticationError, match=r"^localhost wants Kerberos.*kinit.*\.$"):
                await cluster.get_cluster_status()
            await kinit()
            assert (await cluster.get_cluster_status()).active_nodes == 1

    async def test_a_ticket_of_somebody_else_is_not_slipped_in(self, sandbox, kinit):
        await kinit()
        async with by_url(sandbox) as cluster:
            await cluster.get_cluster_status()
            await kinit(sandbox.other_user)
            with pytest.raises(AuthenticationError, match="is now bob@"):
                await cluster.fs.listdir("/")

    async def test_a_ticket_cache_can_be_named(self, sandbox, kinit, monkeypatch, tmp_path):
        await kinit(sandbox.other_user)
        auth = Kerberos(ccache=os.environ["KRB5CCNAME"])
        monkeypatch.setenv("KRB5CCNAME", str(tmp_path / "empty"))
        async with by_url(sandbox, auth=auth) as cluster:
            assert await cluster.fs.resolve(".") == f"/user/{sandbox.other_user}"

    async def test_without_the_extra_one_line_says_what_to_install(self, cluster, monkeypatch):
        monkeypatch.setitem(sys.modules, "gssapi", None)
        with pytest.raises(AuthenticationError, match=r"pip install 'aioyarnmr\[kerberos\]'"):
            await cluster.get_cluster_status()

    @pytest.mark.parametrize(
        ("change", "words"),
        [
            ({"principal": "nobody"}, "klist -k"),
            ({"keytab": "/no/such.keytab"}, "/no/such.keytab cannot be read"),
            ({"host": "127.0.0.1"}, r"not found in Kerberos database.*Kerberos\(host="),
        ],
    )
    async def test_a_wrong_login_is_explained(self, sandbox, change, words):
        async with sandbox.connect(auth=replace(sandbox.kerberos(), **change)) as cluster:
            with pytest.raises(AuthenticationError, match=words):
                await cluster.get_cluster_status()

    async def test_a_server_can_be_reached_by_address(self, sandbox):
        urls = [url.replace("localhost", "127.0.0.1") for url in sandbox.urls]
        auth = replace(sandbox.kerberos(), host="localhost")
        async with sandbox.connect(url=urls, auth=auth) as cluster:
            assert (await cluster.get_cluster_status()).active_nodes == 1

    async def test_a_mapped_server_keeps_its_name_for_kerberos_and_tls(self, sandbox):
        async with sandbox.connect(hosts={"localhost": "127.0.0.1"}) as cluster:
            assert await cluster.fs.exists("/tmp")

    async def test_two_hundred_calls_make_one_handshake_for_each_origin(self, sandbox):
        sent = []
        async with sandbox.connect(on_request=sent.append) as cluster:
            calls = [cluster.get_cluster_status, lambda: cluster.fs.stat("/tmp")] * 100
            await asyncio.gather(*(call() for call in calls))
        origins = Counter(httpx.URL(event.url).port for event in sent)
        handshakes = Counter(httpx.URL(e.url).port for e in sent if e.method == "OPTIONS")
        assert handshakes == dict.fromkeys(origins, 1)
        assert sum(event.status == 401 for event in sent) <= 8 * len(origins)

    async def test_a_proxy_user_acts_as_others(self, sandbox, workspace):
        async with by_url(sandbox, auth=sandbox.kerberos(sandbox.proxy_user)) as service:
            job = workspace.job(service.as_user(sandbox.user))
            assert (await job.run()).user == sandbox.user
            assert (await service.fs.stat(f"{workspace.output}/_SUCCESS")).owner == sandbox.user
            with pytest.raises(PermissionError):
                await service.as_user(sandbox.other_user).fs.mkdir(f"{workspace.folder}/bob")

    async def test_hadoop_proxy_user_is_honoured(self, sandbox, folder, monkeypatch):
        monkeypatch.setenv("HADOOP_PROXY_USER", sandbox.user)
        async with by_url(sandbox, auth=sandbox.kerberos(sandbox.proxy_user)) as service:
            await service.fs.mkdir(folder)
            assert (await service.fs.stat(folder)).owner == sandbox.user

    async def test_an_ordinary_user_may_not_act_as_another(self, sandbox, cluster):
        other = cluster.as_user(sandbox.other_user)
        for call in (other.get_cluster_status, other.fs.listdir):
            with pytest.raises(AuthenticationError, match=r"hadoop\.proxyuser"):
                await call()

    async def test_the_manuals_example_runs_on_the_systems_trust_store(self, sandbox, tmp_path):
        env = {
            "AIOYARNMR_URL": ",".join(sandbox.urls),
            "SSL_CERT_FILE": str(sandbox.ca_file),
            "KRB5_CONFIG": str(sandbox.krb5_conf),
        }
        login = [sandbox.principal(sandbox.proxy_user), sandbox.keytab]
        printed = await run_example("service_login.py", *login, env=env, cwd=tmp_path)
        assert printed == "/user/gateway\n/user/alice\n/user/alice\n"

    async def test_an_unknown_authority_is_refused_at_once(self, sandbox):
        retries = []
        async with sandbox.connect(verify=True, on_retry=retries.append) as cluster:
            with pytest.raises(CertificateError, match=r"not trusted.*verify="):
                await cluster.get_cluster_status()
        assert not retries

    async def test_httpfs_takes_the_ticket_but_cannot_give_a_job_its_token(
        self, sandbox, workspace
    ):
        async def pieces():
            yield b"in "
            yield b"pieces"

        async with sandbox.connect(webhdfs=sandbox.httpfs_url) as cluster:
            await cluster.fs.write_bytes(workspace.input, pieces(), overwrite=True)
            assert await cluster.fs.read_bytes(workspace.input) == b"in pieces"
            with pytest.raises(AuthenticationError, match="HttpFS's own"):
                await workspace.parked(cluster).submit()
            assert await workspace.leftovers() == []

            credentials = await workspace.cluster.get_credentials()
            credentials = Credentials([credentials.tokens["ha-hdfs:sandbox"]])
            await workspace.parked(cluster, credentials=credentials).submit()

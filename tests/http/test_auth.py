"""Proof of identity, against servers that a real cluster cannot be made to resemble."""

import itertools
import logging
import socket
import ssl
import subprocess
import sys
import traceback

import anyio
import httpx
import pytest

from aioyarnmr import (
    AioYarnMRError,
    AuthenticationError,
    Bearer,
    CertificateError,
    Cluster,
    ConfigurationError,
    Credentials,
    Token,
    UnsupportedError,
)
from aioyarnmr.http.kerberos import Tickets
from tests.support.gateway import make_certificate

SERVER, ELSEWHERE = "https://127.0.0.1:1", "127.0.0.1:2"
CHALLENGE = {"WWW-Authenticate": "Negotiate"}
COOKIE = {"Set-Cookie": 'hadoop.auth="u=alice&p=a@R&t=kerberos&e=99999999999999&s=abc="; Path=/'}
HOME = {"Path": "/user/alice"}
TOKEN = Token(b"\0\5alice", b"s3cret" * 4, "HDFS_DELEGATION_TOKEN", "127.0.0.1:8020")


def connect(answer, **arguments):
    conf = {"fs.defaultFS": "hdfs://127.0.0.1:8020"}
    transport = httpx.MockTransport(answer)
    return Cluster(SERVER, webhdfs=SERVER, conf=conf, transport=transport, **arguments)


@pytest.fixture
def tickets(monkeypatch):
    """Numbered tickets, with no KDC."""
    numbers = itertools.count(1)

    async def authorization(self, host):
        self.principal = "alice@R"
        return f"Negotiate {next(numbers)}"

    monkeypatch.setattr(Tickets, "authorization", authorization)


async def test_a_ticket_that_is_called_a_replay_is_replaced(tickets):
    shown = []

    def answer(request):
        if "Cookie" in request.headers:
            return httpx.Response(200, json=HOME)
        if "Authorization" not in request.headers:
            return httpx.Response(401, headers=CHALLENGE)
        shown.append(request.headers["Authorization"])
        if len(shown) == 1:
            return httpx.Response(403, json={"message": "GSSException: Request is a replay (34)"})
        return httpx.Response(204, headers=COOKIE)

    async with connect(answer) as cluster:
        assert await cluster.fs.resolve(".") == "/user/alice"
    assert shown == ["Negotiate 1", "Negotiate 2"]


@pytest.mark.parametrize("cookie", [{}, COOKIE], ids=["gives no cookie", "refuses its cookie"])
async def test_a_server_that_wants_a_ticket_each_time_gets_one(tickets, cookie):
    def answer(request):
        if "Authorization" in request.headers:
            return httpx.Response(200, json=HOME, headers=cookie)
        return httpx.Response(401, headers=CHALLENGE)

    async with connect(answer) as cluster:
        assert await cluster.fs.resolve(".") == "/user/alice"


async def test_a_refused_ticket_is_explained(tickets):
    def answer(request):
        if "Authorization" in request.headers:
            return httpx.Response(403, json={"message": "Clock skew too great (37)"})
        return httpx.Response(401, headers=CHALLENGE)

    async with connect(answer) as cluster:
        with pytest.raises(AuthenticationError, match=r"alice@R: Clock skew.*clock"):
            await cluster.fs.stat("/")


@pytest.mark.parametrize("auth", [("alice", "s3cret"), Bearer("s3cret")])
@pytest.mark.parametrize("target", [f"https://{ELSEWHERE}", "http://127.0.0.1:1"])
async def test_a_password_follows_no_redirect_to_another_origin(auth, target):
    sent = []

    def answer(request):
        sent.append("Authorization" in request.headers)
        if len(sent) == 1:
            return httpx.Response(307, headers={"Location": f"{target}/webhdfs/v1/a?op=OPEN"})
        return httpx.Response(200, content=b"data")

    async with connect(answer, auth=auth) as cluster:
        assert await cluster.fs.read_bytes("/a") == b"data"
    assert sent == [True, False]


async def test_a_token_follows_no_redirect_from_https_to_http():
    def answer(request):
        assert request.url.scheme == "https"
        return httpx.Response(307, headers={"Location": f"http://{ELSEWHERE}/a?delegation=s3cret"})

    async with connect(answer) as cluster:
        with pytest.raises(AuthenticationError, match="unencrypted") as error:
            await cluster.fs.read_bytes("/a")
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize(
    ("auth", "secret"),
    [
        (Bearer("s3cret"), "s3cret"),
        (("alice", "s3cret"), "YWxpY2U6czNjcmV0"),
        (Credentials([TOKEN]), TOKEN.to_url_string()),
    ],
)
async def test_a_secret_that_a_server_repeats_is_hidden(caplog, status, auth, secret):
    def answer(request):
        echo = f"{request.url} {request.headers.get('Authorization')}"
        assert secret in echo
        return httpx.Response(status, text=f"I dislike {echo}")

    caplog.set_level(logging.DEBUG)
    async with connect(answer, auth=auth, retries=1) as cluster:
        with pytest.raises(AioYarnMRError, match="I dislike") as error:
            await cluster.fs.stat("/")
    assert secret not in caplog.text + "".join(traceback.format_exception(error.value))


async def test_of_several_clusters_tokens_only_this_ones_is_shown():
    other = Token(b"\0\5alice.", b"theirs", TOKEN.kind, "ha-hdfs:other")
    shown = []

    def answer(request):
        shown.append(request.url.params["delegation"])
        return httpx.Response(200, json=HOME)

    async with connect(answer, auth=Credentials([other, TOKEN])) as cluster:
        await cluster.fs.resolve(".")
    assert shown == [TOKEN.to_url_string()]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: Bearer("Bearer s3cret"),
        lambda: Bearer("s3cret\r\nX-Injected: 1"),
        lambda: Cluster(SERVER, auth="s3cret"),
        lambda: Cluster(SERVER, auth=("alice", "s3cret", "")),
        lambda: Cluster(SERVER, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), cert="a.pem"),
        lambda: Cluster(SERVER, hosts={"node": "http://node/"}),
        lambda: Cluster(SERVER).as_user(""),
    ],
)
def test_a_wrong_argument_is_refused_and_not_quoted(mistake):
    with pytest.raises(ConfigurationError) as error:
        mistake()
    assert "s3cret" not in str(error.value)


async def test_a_server_that_demands_a_certificate_in_the_handshake(tmp_path):
    for name in ("server", "client"):
        await make_certificate(tmp_path, name)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"openssl s_server -accept 127.0.0.1:{port} -www -cert server.pem -key server.key"
    command += " -Verify 1 -verify_return_error -CAfile client.pem"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    async def ask(**arguments):
        arguments |= {"webhdfs": f"https://localhost:{port}", "verify": tmp_path / "server.pem"}
        async with Cluster(conf={"fs.defaultFS": "hdfs:///"}, retries=8, **arguments) as cluster:
            with pytest.raises(AioYarnMRError) as error:
                await cluster.fs.stat("/")
        return error.value

    async with await anyio.open_process(command.split(), cwd=tmp_path, **quiet) as server:
        try:
            assert isinstance(await ask(), CertificateError)
            cert = tmp_path / "client.pem", tmp_path / "client.key"
            assert "text/html where Hadoop gives JSON" in str(await ask(cert=cert))
            assert "cannot be loaded" in str(await ask(cert=cert[0]))
        finally:
            server.terminate()


async def test_simple_authentication_costs_no_request_and_no_import(sandbox, workspace):
    program = f"""
import asyncio, sys
from aioyarnmr import Cluster, Command, Job

async def main():
    async with Cluster(on_request=lambda event: print(event.method, event.url)) as cluster:
        job = Job(cluster, inputs={workspace.input!r}, output={workspace.output!r},
                  mapper=Command("cat"), queue="parked", tags={workspace.tag!r})
        await job.submit()
    print("gssapi" in sys.modules)

asyncio.run(main())
"""
    env = {
        "HADOOP_CONF_DIR": str(sandbox.conf_dir),
        "HADOOP_USER_NAME": sandbox.user,
        "HADOOP_TOKEN_FILE_LOCATION": "/never/read",
    }
    said = (await anyio.run_process([sys.executable, "-c", program], env=env)).stdout.decode()
    assert said.endswith("False\n")
    assert said.count("new-application") == 1
    for needless in ("OPTIONS", "GETHOMEDIRECTORY", "GETDELEGATIONTOKEN", "/conf"):
        assert needless not in said


async def test_a_cluster_without_kerberos_gives_no_tokens(cluster):
    with pytest.raises(UnsupportedError, match="Kerberos"):
        await cluster.get_credentials()

"""Logs in the cases that a real cluster cannot be made to show on cue."""

import html
import tracemalloc
from contextlib import asynccontextmanager

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aioyarnmr import AuthenticationError, LogFile, LogNotFoundError, UnreachableError
from aioyarnmr.http.connections import Connections, HttpOptions
from aioyarnmr.http.service import Service
from aioyarnmr.http.session import Session
from aioyarnmr.yarn import logs
from aioyarnmr.yarn.log_page import LogPage
from aioyarnmr.yarn.resource_manager import ResourceMgrDelegate

HEADER = (
    b"Container: container_1_0001_01_000002 on localhost_8041\nLogAggregationType: LOCAL\n"
    b"=====\nLogType:stderr\nLogLastModifiedTime:Fri Jan 01 12:12:41 +0000 2027\n"
    b"LogLength:%d\nLogContents:\n"
)
TRAILER = b"End of LogType:stderr\n*****\n\n"


@asynccontextmanager
async def container_logs(answer):
    connections = Connections(HttpOptions(transport=httpx.MockTransport(answer)))

    def service(name, port):
        async def urls():
            return [f"http://127.0.0.1:{port}"]

        return Service(Session(connections, "alice"), name, urls, "")

    node, history, yarn = service("node", 1), service("history", 2), service("yarn", 3)
    page = LogPage(history, ResourceMgrDelegate(yarn), "container_1", "node:8042", "alice")
    yield logs.ContainerLogs("container_1", node, history, page=page)
    await connections.aclose()


async def read(answer, start=0):
    async with container_logs(answer) as container, container.open("stderr", start) as chunks:
        return b"".join([chunk async for chunk in chunks])


async def in_pieces(data, size):
    for offset in range(0, len(data), size):
        yield data[offset : offset + size]


def framed(request, log, piece=1000, copies=1):
    body = (HEADER % len(log) + log[int(request.url.params.get("size", 0)) :] + TRAILER) * copies
    return httpx.Response(200, content=in_pieces(body, piece))


@given(
    log=st.lists(st.sampled_from([b"x", b"\n", b"\xff", HEADER % 3, TRAILER])).map(b"".join),
    start=st.integers(-300, 300),
    piece=st.integers(7, 400),
)
async def test_the_framing_is_cut_off_whatever_the_log_holds(log, start, piece):
    assert await read(lambda request: framed(request, log, piece, copies=2), start) == log[start:]


async def test_an_offset_holds_while_the_log_grows_between_requests():
    whole = b"".join(b"%d\n" % number for number in range(100_000))
    lengths = iter([50_000, 400_000, 410_000])
    got = await read(lambda request: framed(request, whole[: next(lengths)]), 10)
    assert got == whole[10:410_000]


async def test_the_moment_when_neither_server_has_a_log_is_waited_out():
    replies = [httpx.Response(404), httpx.Response(500), httpx.Response(404, text="Unknown")]
    got = await read(lambda request: replies.pop(0) if replies else framed(request, b"log"))
    assert got == b"log"


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ({"status_code": 200, "text": "Can not find logs for container:c"}, LogNotFoundError),
        ({"status_code": 200, "content": HEADER % 9 + b"short"}, UnreachableError),
        ({"status_code": 401}, AuthenticationError),
    ],
)
async def test_what_is_not_the_log_is_an_error(reply, error, monkeypatch):
    monkeypatch.setattr(logs, "MOVE_SECONDS", 0)
    with pytest.raises(error):
        await read(lambda request: httpx.Response(**reply))


async def test_the_listing_of_hadoop_3_5_is_read():
    copy = {"containerLogInfo": {"fileName": 123, "fileSize": 4}}
    reply = httpx.Response(200, json={"containerLogsInfoes": {"containerLogsInfo": copy}})
    async with container_logs(lambda request: reply) as container:
        assert await container.list_files() == [LogFile("123", 4)]


def hadoop_3_1(content, piece=1000):
    """Servers of which only the history server's page has the log, under the node's second id."""

    def answer(request):
        if request.url.path.endswith("/nodes"):
            nodes = [{"id": name, "state": "RUNNING"} for name in ("node2:1", "node:1", "node:2")]
            return httpx.Response(200, json={"nodes": {"node": nodes}})
        if request.url.path.startswith("/ws/"):
            return httpx.Response(404, html="<html>Sorry, got error 404</html>")
        is_right = request.url.path.startswith("/jobhistory/logs/node:2/container_1/")
        page = content if is_right else "<h1>\n Unable to locate 'stderr' log\n</h1>"
        return httpx.Response(200, content=in_pieces(f"<html><td>\n{page}".encode(), piece))

    return answer


PAGE = "<p>\n Log Type: stderr\n <p>\n Log Upload Time: Sat\n <p>\n Log Length: 4\n <pre>%s"


@given(log=st.text(st.sampled_from('a\n\r<&#;1"é\x85😀')), piece=st.integers(1, 40))
async def test_a_log_comes_whole_out_of_the_page_of_hadoop_3_1(log, piece):
    units = memoryview(html.escape(log).encode("utf-16")).cast("H")[1:]
    escaped = "".join(chr(unit) if unit < 128 else f"&#{unit};" for unit in units)
    page = PAGE % escaped.replace("&#233;", "&eacute;") + "</pre>"
    assert await read(hadoop_3_1(page, piece)) == log.encode()


async def test_the_page_of_hadoop_3_1_lists_logs():
    async with container_logs(hadoop_3_1(PAGE % "</pre>")) as container:
        assert await container.list_files() == [LogFile("stderr", 4)]


@pytest.mark.parametrize(
    ("content", "error", "words"),
    [
        (PAGE % "cut", UnreachableError, "broke off"),
        ("<h1>Logs not available</h1>", LogNotFoundError, "no such log"),
        ("User [bob] is not authorized to view the logs for c", LogNotFoundError, "acl-view"),
    ],
)
async def test_a_page_without_the_log_is_an_error(content, error, words, monkeypatch):
    monkeypatch.setattr(logs, "MOVE_SECONDS", 0)
    with pytest.raises(error, match=words):
        await read(hadoop_3_1(content))


async def test_a_gigabyte_streams_in_flat_memory():
    async def gigabyte():
        yield HEADER % 2**30
        for _ in range(2**14):
            yield bytes(2**16)
        yield TRAILER

    total = 0
    async with container_logs(lambda request: httpx.Response(200, content=gigabyte())) as container:
        tracemalloc.start()
        try:
            async with container.open("stderr") as chunks:
                async for chunk in chunks:
                    total += len(chunk)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert total == 2**30
    assert peak < 4 * 2**20

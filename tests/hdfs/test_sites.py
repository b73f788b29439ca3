"""HDFS as sites run it: with observers, Routers, dead DataNodes and single sign-on."""

import httpx
import pytest

from aioyarnmr import AuthenticationError, Cluster, UnreachableError
from aioyarnmr.hdfs import operations

ACTIVE, OBSERVER = "http://active.test:9870", "http://observer.test:9870"


def refusal(status, exception, message):
    body = {"RemoteException": {"exception": exception, "message": message}}
    return httpx.Response(status, json=body)


def mocked(answer, webhdfs):
    conf, transport = {"fs.defaultFS": "hdfs://prod"}, httpx.MockTransport(answer)
    return Cluster(webhdfs=webhdfs, conf=conf, user="alice", transport=transport, retries=0)


class NameNodes:
    """Replies in the form of two real ones. Only the active one knows the newest folder."""

    def __init__(self, shows_state=True):
        self.observer = "observer.test"
        self.shows_state = shows_state
        self.asked = []

    def __call__(self, request):
        is_observer = request.url.host == self.observer
        self.asked.append(request.url.path)
        if request.url.path == "/jmx":
            state = {"beans": [{"State": "observer" if is_observer else "active"}]}
            return httpx.Response(200, json=state) if self.shows_state else httpx.Response(403)
        if request.method == "GET":
            words = b"stale" if is_observer else b"fresh"
            return httpx.Response(200, content=words)
        if is_observer:
            words = "Operation category WRITE is not supported in state observer"
            return refusal(403, "ObserverRetryOnActiveException", words)
        return httpx.Response(200, json={"boolean": True})


async def test_an_observer_is_never_read_from(monkeypatch):
    name_nodes = NameNodes()
    async with mocked(name_nodes, [OBSERVER, ACTIVE]) as cluster:
        assert [await cluster.fs.read_bytes("/a") for _ in range(3)] == [b"fresh"] * 3
        assert name_nodes.asked.count("/jmx") == 2

    monkeypatch.setattr(operations, "TRUST_NAME_NODE_SECONDS", -1)
    async with mocked(name_nodes, [OBSERVER, ACTIVE]) as cluster:
        assert await cluster.fs.read_bytes("/a") == b"fresh"
        name_nodes.observer = "active.test"
        assert await cluster.fs.read_bytes("/a") == b"fresh"


async def test_a_write_passes_over_an_observer_that_hides_its_state():
    async with mocked(NameNodes(shows_state=False), [OBSERVER, ACTIVE]) as cluster:
        await cluster.fs.mkdir("/a")
        assert await cluster.fs.read_bytes("/a") == b"fresh"


async def test_an_observer_alone_is_named():
    async with mocked(NameNodes(), OBSERVER) as cluster:
        with pytest.raises(UnreachableError, match="in state observer"):
            await cluster.fs.mkdir("/a")


async def test_a_login_page_is_named():
    def sign_on(request):
        # Hadoop's own test of who is no browser.
        assert "curl" in request.headers["User-Agent"].lower()
        login = f"https://knox.test/gateway/knoxsso/api/v1/websso?originalUrl={request.url}"
        return httpx.Response(302, headers={"Location": login})

    async with mocked(sign_on, ACTIVE) as cluster:
        for work in (cluster.fs.stat, cluster.fs.read_bytes):
            with pytest.raises(AuthenticationError, match=r"login page.*non-browser.user-agents"):
                await work("/a")


async def test_without_a_trash_root_the_homes_is_used(hdfs, home, wire):
    async def as_a_router(request, send):
        return refusal(400, "UnsupportedOperationException", "op=GETTRASHROOT is not supported")

    await hdfs.create(f"{home}/file", b"kept")
    wire.disturb("GETTRASHROOT", as_a_router)
    place = await hdfs.move_to_trash(f"{home}/file")
    assert place == await hdfs.resolve(f".Trash/Current{home}/file")
    assert await hdfs.read_bytes(place) == b"kept"


async def test_a_datanode_that_failed_is_avoided_unless_it_is_the_only_one(hdfs, home, wire):
    excluded = []

    async def refuse_connection(request, send):
        raise httpx.ConnectError("refused")

    async def note(request, send):
        excluded.append(request.url.params.get("excludedatanodes"))
        return await send(request)

    wire.disturb("CREATE data", refuse_connection)
    wire.disturb("OPEN", note, times=2)
    await hdfs.create(f"{home}/file", b"data")
    assert await hdfs.read_bytes(f"{home}/file") == b"data"
    assert excluded == ["127.0.0.1", None]

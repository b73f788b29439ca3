"""The file systems under test, and a wire to HDFS that can be watched and disturbed."""

import socket
import uuid
from collections import defaultdict, deque
from contextlib import AsyncExitStack

import httpx
import pytest

from aioyarnmr.concurrency import Rollbacks
from aioyarnmr.conf import Configuration
from aioyarnmr.hdfs import FileSystem, LocalStorage
from tests.support.sandboxes import own_sandbox


class Wire(httpx.AsyncBaseTransport):
    """Passes requests on to the real servers.

    `operations` names each by its `op`; the second step of a transfer is, say, "OPEN data".
    """

    def __init__(self, real, closed_port):
        self.closed_port = closed_port
        self.operations = []
        self._send = real.handle_async_request
        self._faults = defaultdict(deque)

    def disturb(self, operation, fault, times=1):
        """Have `await fault(request, send)` stand in for the next such requests."""
        self._faults[operation].extend([fault] * times)

    async def handle_async_request(self, request):
        params = request.url.params
        is_data = "namenoderpcaddress" in params or "data" in params
        operation = params.get("op", "") + " data" * is_data
        self.operations.append(operation)
        if faults := self._faults[operation]:
            return await faults.popleft()(request, self._send)
        return await self._send(request)


@pytest.fixture
async def wire():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        async with httpx.AsyncHTTPTransport(verify=False) as real:
            yield Wire(real, unused.getsockname()[1])


@pytest.fixture(scope="module")
def site(sandbox):
    conf = Configuration.from_dir(sandbox.conf_dir)
    return {key: conf.get_raw(key) for key in conf}


@pytest.fixture
async def connect(sandbox, site, wire):
    """Gives the `fs` of a new Cluster on `wire`, with any other arguments."""
    async with AsyncExitStack() as clusters:

        def connect(conf=None, **arguments):
            cluster = sandbox.connect(conf={**site, **(conf or {})}, transport=wire, **arguments)
            clusters.push_async_callback(cluster.aclose)
            return cluster.fs

        yield connect


@pytest.fixture
def hdfs(connect):
    return connect()


@pytest.fixture
async def home(hdfs, folder):
    """An empty folder on HDFS."""
    await hdfs.mkdir(folder)
    yield folder
    await hdfs.delete(folder, recursive=True)


@pytest.fixture
def disk():
    async def connect():
        return LocalStorage()

    return FileSystem(connect, Rollbacks())


@pytest.fixture(scope="package")
async def httpfs_sandbox(sandbox_options):
    async with own_sandbox(**sandbox_options, httpfs=True) as sandbox:
        yield sandbox


@pytest.fixture
async def httpfs(httpfs_sandbox):
    async with httpfs_sandbox.connect(webhdfs=httpfs_sandbox.httpfs_url) as cluster:
        yield cluster.fs


@pytest.fixture(
    scope="module",
    params=[
        "disk",
        pytest.param("hdfs", marks=pytest.mark.hadoop),
        pytest.param("httpfs", marks=[pytest.mark.hadoop, pytest.mark.exhaustive]),
    ],
)
def kind(request):
    """Each kind of file system in turn, by the name of its fixture."""
    if request.param != "disk":
        # Now, before the test's own fixtures.
        request.getfixturevalue("site" if request.param == "hdfs" else "httpfs_sandbox")
    return request.param


@pytest.fixture
def fs(request, kind):
    return request.getfixturevalue(kind)


@pytest.fixture
async def root(fs, disk, tmp_path_factory):
    """An empty folder on `fs`."""
    parent = tmp_path_factory.mktemp("fs") if fs is disk else "."
    path = await fs.resolve(f"{parent}/files-{uuid.uuid4().hex[:8]}")
    await fs.mkdir(path)
    yield path
    await fs.delete(path, recursive=True)

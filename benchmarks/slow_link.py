"""A relay in front of WebHDFS that delays every byte, as a real network does."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import httpx

ROUND_TRIP = 0.010


@asynccontextmanager
async def slow_link(webhdfs_url: str, user: str) -> AsyncIterator[str]:
    """A URL that puts the NameNode, and the DataNode that it names, a round trip away."""
    async with AsyncExitStack() as servers, httpx.AsyncClient() as http:

        async def relay(port: int, swap: tuple[bytes, bytes] | None = None) -> int:
            server = await asyncio.start_server(partial(_connect, port, swap), "127.0.0.1", 0)
            await servers.enter_async_context(server)
            return server.sockets[0].getsockname()[1]

        query = {"op": "CREATE", "user.name": user}
        redirect = await http.put(f"{webhdfs_url}/webhdfs/v1/never-written", params=query)
        far = httpx.URL(redirect.headers["Location"]).port
        swap = b":%d/webhdfs" % far, b":%d/webhdfs" % await relay(far)
        yield f"http://127.0.0.1:{await relay(httpx.URL(webhdfs_url).port, swap)}"


async def _connect(port, swap, client_reader, client_writer):
    await asyncio.sleep(ROUND_TRIP)  # TCP's handshake
    server_reader, server_writer = await asyncio.open_connection("127.0.0.1", port)
    with suppress(asyncio.CancelledError):  # the server would log it as the run ends
        await asyncio.gather(
            _carry(client_reader, server_writer, None), _carry(server_reader, client_writer, swap)
        )


async def _carry(reader, writer, swap):
    under_way = asyncio.Queue(64)

    async def send():
        with suppress(ConnectionError):
            while data := await reader.read(1 << 18):
                due = time.monotonic() + ROUND_TRIP / 2
                await under_way.put((due, data.replace(*swap) if swap else data))
        await under_way.put((0, b""))

    async def deliver():
        while (sent := await under_way.get())[1]:
            await asyncio.sleep(sent[0] - time.monotonic())
            writer.write(sent[1])
            with suppress(ConnectionError):
                await writer.drain()
        writer.close()

    await asyncio.gather(send(), deliver())

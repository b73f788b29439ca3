"""A container's logs, from its NodeManager or, once they are aggregated, the history server."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import httpx

from aioyarnmr.concurrency import NoAnswerError, backoff, first_answer, within
from aioyarnmr.errors import (
    AuthenticationError,
    LogNotFoundError,
    RemoteError,
    RequestError,
    UnreachableError,
)
from aioyarnmr.http.connections import unreachable_on_error
from aioyarnmr.http.service import Service
from aioyarnmr.models.reply import as_list, as_text
from aioyarnmr.models.tasks import LogFile
from aioyarnmr.yarn.log_page import LogPage
from aioyarnmr.yarn.resource_manager import segment

T = TypeVar("T")

# While logs move from the node to HDFS, there is a moment when neither server has them.
MOVE_SECONDS = 2.0
AGGREGATION_SECONDS = 60.0
FIRST_TRY_SECONDS = 2.0
GROWTH_BYTES = 16 * 1024
LONGEST_HEADER = 8 * 1024

_HEADER = re.compile(rb"\nLogLength:(\d+)\nLogContents:\n")


class Placement(NamedTuple):
    """A container, and the web address (`host:port`) of the node that it ran on."""

    container_id: str
    node: str


@dataclass
class _Body:
    """A reply that has been read up to the end of Hadoop's header."""

    reply: httpx.Response
    chunks: AsyncIterator[bytes]
    first: bytes
    length: int


# The page gives just the bytes that were asked for.
_Opened = _Body | AsyncGenerator[bytes]


class ContainerLogs:
    """The logs of one container, without Hadoop's framing.

    `are_moving` tells whether the job has ended and its logs have yet to reach the history server.
    `page` is read where that server is too old to give logs over REST.
    """

    def __init__(
        self,
        container_id: str,
        node: Service,
        history: Service,
        are_moving: Callable[[], Awaitable[bool]] | None = None,
        page: LogPage | None = None,
    ) -> None:
        self._container_id = container_id
        self._node, self._history = node, history
        self._are_moving = are_moving
        self._page = page
        self._servers = {node: "/ws/v1/node", history: "/ws/v1/history"}

    async def list_files(self) -> list[LogFile]:
        """Each log, with its present size."""
        return await self._from_either("logs", self._list, LogPage.list_files)

    @asynccontextmanager
    async def open(self, name: str, start: int = 0) -> AsyncIterator[AsyncIterator[bytes]]:
        """A log's bytes from `start`, which counts from the end if it is negative."""
        # Hadoop takes no offset, but gives the last bytes, and says how long the whole log is.
        last = abs(start) if start <= 0 else GROWTH_BYTES
        body = await self._open(name, start, last)
        while isinstance(body, _Body) and 0 < start < body.length - last:
            await body.reply.aclose()
            last = 2 * last + body.length - start
            body = await self._open(name, start, last)
        if not isinstance(body, _Body):
            async with aclosing(body):
                yield body
            return
        sent = min(last or body.length, body.length)
        unwanted = start - (body.length - sent) if start > 0 else 0
        async with aclosing(body.reply), aclosing(_cut(body, unwanted, sent)) as chunks:
            yield chunks

    async def _list(self, server: Service, root: str) -> list[LogFile]:
        path = f"{root}/containers/{segment(self._container_id)}/logs"
        reply = await server.get_json(path, retry=False)
        for copy in as_list(reply.get("containerLogsInfoes", reply), "containerLogsInfo"):
            if files := as_list(copy, "containerLogInfo"):
                return [LogFile(as_text(each["fileName"]), int(each["fileSize"])) for each in files]
        raise LogNotFoundError("it has none")

    async def _open(self, name: str, start: int, last: int) -> _Opened:
        async def from_page(page: LogPage) -> _Opened:
            chunks = page.read(name, start)
            await anext(chunks)
            return chunks

        async def from_server(server: Service, root: str) -> _Opened:
            path = f"{root}/containerlogs/{segment(self._container_id)}/{segment(name)}"
            reply = await server.call(
                lambda base: server.session.send(
                    "GET",
                    base + path,
                    params={"size": -last or None},
                    headers={"Accept": "*/*"},
                    stream=True,
                ),
                retry=False,
            )
            try:
                return await _read_header(reply)
            except BaseException:
                await reply.aclose()
                raise

        return await self._from_either(repr(name), from_server, from_page)

    async def _from_either(
        self,
        what: str,
        ask: Callable[[Service, str], Awaitable[T]],
        ask_page: Callable[[LogPage], Awaitable[T]],
    ) -> T:
        failures: dict[Service, Exception] = {}
        # A node behind a firewall must not hold up logs that the history server has.
        limit: float | None = FIRST_TRY_SECONDS

        async def ask_in_time(server: Service) -> T:
            try:
                return await within(limit, server.name, ask(server, self._servers[server]))
            except RemoteError as error:
                lacks_path = error.status == httpx.codes.NOT_FOUND and not error.detail
                if not (lacks_path and server is self._history and self._page):
                    raise
            return await ask_page(self._page)

        async with aclosing(self._rounds(failures)) as rounds:
            async for servers in rounds:
                known = [server for server in servers if await server.urls()]
                try:
                    return await first_answer(
                        ask_in_time,
                        known,
                        lambda error: isinstance(error, RequestError | LogNotFoundError),
                    )
                except NoAnswerError as unanswered:
                    failures.update(zip(known, unanswered.failures, strict=True))
                limit = None
        reasons = " ".join(f"{at.name}: {str(why).rstrip('.')}." for at, why in failures.items())
        if failures and not any(map(_says_missing, failures.values())):
            raise next(iter(failures.values()))
        kept = "Nodes keep logs for only a few hours unless yarn.log-aggregation-enable is on."
        if self._node not in failures:
            kept = "With its node out of reach, it takes `history`, and the job to have ended."
        raise LogNotFoundError(f"No server has {what} of {self._container_id}. {kept} {reasons}")

    async def _rounds(self, failures: dict[Service, Exception]) -> AsyncGenerator[list[Service]]:
        """The servers to ask in each round, for as long as the log may yet turn up."""
        for pause in backoff(MOVE_SECONDS):
            yield [self._node, self._history]
            await asyncio.sleep(max(pause, 0.1))
        of_node, of_history = failures.get(self._node), failures.get(self._history)
        if (of_node and _says_missing(of_node)) or isinstance(
            of_history, AuthenticationError | None
        ):
            return
        # The node is out of reach, and hands its logs over some seconds after the job's end.
        for _ in backoff(AGGREGATION_SECONDS):
            are_moving = self._are_moving and await self._are_moving()
            yield [self._history]
            if not are_moving:
                return
            await asyncio.sleep(0.5)


def _says_missing(error: Exception) -> bool:
    if isinstance(error, RemoteError):
        return error.status in (httpx.codes.NOT_FOUND, httpx.codes.TEMPORARY_REDIRECT)
    return isinstance(error, LogNotFoundError)


async def _read_header(reply: httpx.Response) -> _Body:
    chunks, head = reply.aiter_bytes(), b""
    with unreachable_on_error(reply.request.url):
        while reply.is_success and len(head) < LONGEST_HEADER:
            if not (chunk := await anext(chunks, b"")):
                break
            head += chunk
            if header := _HEADER.search(head):
                return _Body(reply, chunks, head[header.end() :], int(header[1]))
    raise LogNotFoundError("it has no such log")


async def _cut(body: _Body, start: int, end: int) -> AsyncGenerator[bytes]:
    """A range of the bytes after the header. A trailer follows them, and at times a second copy."""
    chunk, position = body.first, 0
    while start < end:
        if wanted := chunk[max(start - position, 0) : end - position]:
            yield wanted
        position += len(chunk)
        if position >= end:
            return
        with unreachable_on_error(body.reply.request.url):
            chunk = await anext(body.chunks, b"")
        if not chunk:
            raise UnreachableError(f"The log broke off {end - position:,} bytes before its end.")

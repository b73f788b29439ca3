"""Aggregated logs from the history server's web page, which is all that it offers before 3.3."""

import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from html.entities import name2codepoint

from aioyarnmr.concurrency import Shared
from aioyarnmr.errors import AuthenticationError, LogNotFoundError, UnreachableError
from aioyarnmr.http.connections import unreachable_on_error
from aioyarnmr.http.service import Service
from aioyarnmr.models.tasks import LogFile
from aioyarnmr.yarn.resource_manager import ResourceMgrDelegate, segment

LONGEST_HEADING = 256 * 1024

_HEADING = re.compile(r"Log Type: ([^\n]*)\n.*?Log Length: (\d+)\s.*?<pre>", re.DOTALL)
_REFUSAL = re.compile(r"User \[.*\] is not authorized to view the logs")
_ENTITY = re.compile(r"&(?:#(\d{1,5})|(\w+));")
# An entity that is cut short, or the first of the two that Java makes of an emoji.
_UNFINISHED = re.compile(r"(&#(55[2-9]\d\d|56[0-2]\d\d|563[01]\d);)?(&#?\w{0,8})?\Z")
_LONGEST_UNFINISHED = 18


class LogPage:
    """The page of one container, which ran as `user` on the node at the web address `node`."""

    def __init__(
        self, history: Service, yarn: ResourceMgrDelegate, container_id: str, node: str, user: str
    ) -> None:
        self._history, self._yarn = history, yarn
        self._container_id, self._node, self._user = container_id, node, user
        self._node_ids = Shared(self._find_node_ids, keep=True)

    async def list_files(self) -> list[LogFile]:
        """Each log, with its size."""
        for node_id in await self._node_ids():
            async with self._get(node_id, "", {"start": 0, "end": 0}) as pieces:
                page = "".join([piece async for piece in pieces])
            if found := _HEADING.findall(page):
                return [LogFile(_unescape(name).decode(), int(size)) for name, size in found]
            _check_allowed(page)
        raise LogNotFoundError("it has none")

    async def read(self, name: str, start: int) -> AsyncGenerator[bytes]:
        """First `b""`, once the log has been found, and then its text from the byte `start`."""
        for node_id in await self._node_ids():
            async with self._get(node_id, name, {"start": start}) as pieces:
                page = ""
                while len(page) < LONGEST_HEADING and (piece := await anext(pieces, "")):
                    page += piece
                    if heading := _HEADING.search(page):
                        yield b""
                        async for chunk in _contents(page[heading.end() :], pieces):
                            yield chunk
                        return
            _check_allowed(page)
        raise LogNotFoundError("it has no such log")

    async def _find_node_ids(self) -> list[str]:
        """The page wants the node's RPC port, which may have changed if the node has restarted."""
        host = self._node.rpartition(":")[0]
        return [node.id for node in await self._yarn.get_nodes() if node.id.startswith(f"{host}:")]

    @asynccontextmanager
    async def _get(
        self, node_id: str, name: str, params: dict[str, int]
    ) -> AsyncIterator[AsyncIterator[str]]:
        parts = [self._container_id, self._container_id, self._user, name]
        path = "/".join(["/jobhistory/logs", node_id, *map(segment, parts)])
        reply = await self._history.call(
            lambda base: self._history.session.send(
                "GET", base + path, params=params, headers={"Accept": "text/html"}, stream=True
            ),
            retry=False,
        )
        async with aclosing(reply):
            with unreachable_on_error(reply.request.url):
                yield reply.aiter_text()


def _check_allowed(page: str) -> None:
    if refusal := _REFUSAL.search(page):
        raise AuthenticationError(f"{refusal[0]}.", "Add the user to mapreduce.job.acl-view-job.")


async def _contents(text: str, pieces: AsyncIterator[str]) -> AsyncGenerator[bytes]:
    """The text up to the next tag, which is `</pre>`: a log's own brackets are escaped."""
    while "<" not in text:
        unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST_UNFINISHED, 0))
        assert unfinished
        if whole := text[: unfinished.start()]:
            yield _unescape(whole)
        if not (piece := await anext(pieces, "")):
            raise UnreachableError("The log broke off before its end.")
        text = unfinished[0] + piece
    if last := text.partition("<")[0]:
        yield _unescape(last)


def _unescape(text: str) -> bytes:
    """`html.unescape` would take control characters for Windows's, and refuse UTF-16 pairs."""
    halves = _ENTITY.sub(lambda it: chr(int(it[1] or name2codepoint.get(it[2], 0xFFFD))), text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()

"""One user's requests: their identity goes on every one."""

from collections.abc import AsyncIterable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from aioyarnmr.http.connections import Connections
from aioyarnmr.http.replies import raise_for_error

Params = Mapping[str, str | int | bool | None]

HEADERS = {
    "Accept": "application/json",
    "User-Agent": "aioyarnmr",
    "X-XSRF-Header": "aioyarnmr",
}


class Session:
    """Requests made as one user."""

    def __init__(self, connections: Connections, user: str) -> None:
        self.connections = connections
        self.user = user

    async def send(
        self,
        method: str,
        url: str,
        *,
        params: Params | None = None,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        content: bytes | AsyncIterable[bytes] | None = None,
        stream: bool = False,
    ) -> httpx.Response:
        """Send one request, once, and raise if it fails. Redirects are returned, not followed.

        `url` is already percent-encoded. Parameters that are `None` are left out. With `stream`,
        the caller closes the reply, and reads it inside `unreachable_on_error`.
        """
        query = {
            name: str(value).lower() if isinstance(value, bool) else value
            for name, value in (params or {}).items()
            if value is not None
        }
        # A redirect's URL already says who is calling.
        if "?" not in url:
            url += "?" + urlencode({**query, "user.name": self.user}, quote_via=quote)
        request = httpx.Request(
            method,
            self.connections.map_host(httpx.URL(url)),
            headers={**HEADERS, **(headers or {})},
            json=json,
            content=content,
        )
        response = await self.connections.send(request, stream=stream)
        raise_for_error(response)
        return response

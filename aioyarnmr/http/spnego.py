"""One Kerberos handshake with a server, and the cookie that then stands in for it."""

import math
import re
import time
from functools import partial

import httpx

from aioyarnmr.concurrency import Shared
from aioyarnmr.errors import AuthenticationError
from aioyarnmr.http.connections import Connections, origin
from aioyarnmr.http.kerberos import Tickets
from aioyarnmr.http.replies import cause, raise_for_error, server_time
from aioyarnmr.models.credentials import short_name

REPLAYS = 3
# A cookie is replaced early, since a streamed upload cannot be sent again after a refusal.
USED_SHARE = 0.8

_COOKIE = re.compile(r'hadoop\.auth="?u=(?P<user>[^&]+)&[^;]*?\be=(?P<expiry>-?\d+)[^;]*')


class Spnego:
    """One origin's cookie. Daemons on one host would overwrite each other's in a cookie jar.

    Attributes:
        user: The name that the server makes of the principal, once there has been a handshake.
    """

    def __init__(self, connections: Connections, tickets: Tickets, url: httpx.URL) -> None:
        self.user = ""
        self._connections = connections
        self._tickets = tickets
        self._cookie = ""
        self._good_until = 0.0
        self._handshake = Shared(partial(self._shake_hands, url.copy_with(query=None)))
        self._host = url.host

    async def headers(self, *, by_ticket: bool) -> dict[str, str]:
        """The proof for one request: the cookie, unless there is none or it will not do."""
        if time.monotonic() >= self._good_until:
            await self._handshake()
        if self._cookie and not by_ticket:
            return {"Cookie": self._cookie}
        return {"Authorization": await self._tickets.authorization(self._host)}

    def note(self, response: httpx.Response) -> None:
        """Take a reply's new cookie, or drop the one that it refuses."""
        for header in response.headers.get_list("Set-Cookie"):
            if cookie := _COOKIE.match(header):
                left = int(cookie["expiry"]) / 1000 - server_time(response).timestamp()
                self._cookie, self.user = cookie[0], cookie["user"]
                self._good_until = time.monotonic() + (USED_SHARE * left if left > 0 else math.inf)
                return
        # Only the cookie that was sent: another request may have replaced it since.
        was_sent = self._cookie and self._cookie in response.request.headers.get("Cookie", "")
        if was_sent and response.status_code == httpx.codes.UNAUTHORIZED:
            self._cookie, self._good_until = "", 0.0

    async def _shake_hands(self, url: httpx.URL) -> None:
        """A request of its own, as in Java: it changes nothing, and tells who the caller is."""
        self._cookie = ""
        for _ in range(REPLAYS):
            proof = {"Authorization": await self._tickets.authorization(self._host)}
            reply = await self._connections.exchange(
                self._connections.build("OPTIONS", url, headers=proof)
            )
            self.note(reply)
            if self._cookie:
                return
            if not is_replay(reply):
                break
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise AuthenticationError(
                f"{origin(url)} refused the Kerberos ticket of {self._tickets.principal}: "
                f"{cause(reply)[1] or reply.reason_phrase}. Check this machine's clock, and that "
                f"the server's principal is HTTP/{self._host}, or pass auth=Kerberos(host=...)."
            )
        if reply.status_code in (502, 503, 504):
            raise_for_error(reply)
        # Not Hadoop's own filter, so every request will need a ticket.
        self.user, self._good_until = short_name(self._tickets.principal), math.inf


def wants_kerberos(response: httpx.Response) -> bool:
    """Whether the server asks for SPNEGO."""
    return (
        response.status_code == httpx.codes.UNAUTHORIZED
        and "negotiate" in response.headers.get("WWW-Authenticate", "").lower()
    )


def is_replay(response: httpx.Response) -> bool:
    """Whether the server took a new SPNEGO token for one that it has seen, as it does at times."""
    return response.status_code == httpx.codes.FORBIDDEN and b"is a replay" in response.content

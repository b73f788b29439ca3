"""The ways to prove who is calling that `Cluster(auth=...)` takes."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import KW_ONLY, dataclass
from os import PathLike

import httpx

from aioyarnmr.errors import ConfigurationError
from aioyarnmr.models.credentials import Credentials


@dataclass(frozen=True)
class Kerberos:
    """A Kerberos identity. With no arguments, the ticket that `kinit` left.

    Attributes:
        principal: Who to be, if not the ticket cache's owner or the keytab's first entry.
        keytab: A file of keys, from which new tickets are fetched as old ones expire.
        ccache: A ticket cache to use instead of the one that `KRB5CCNAME` names.
        config: A `krb5.conf` to use instead of the one that `KRB5_CONFIG` names.
        host: The host in the servers' principal, `HTTP/<host>`, if it is not the one in the URL.
    """

    principal: str | None = None
    _: KW_ONLY
    keytab: str | PathLike[str] | None = None
    ccache: str | PathLike[str] | None = None
    config: str | PathLike[str] | None = None
    host: str | None = None


class Bearer(httpx.Auth):
    """A gateway's bearer token, such as a JWT.

    Args:
        token: The token, or a coroutine function that is awaited for it before each request.
    """

    def __init__(self, token: str | Callable[[], Awaitable[str]]) -> None:
        self._token = token if callable(token) else _checked(token)

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        """Put the token on a request."""
        token = _checked(await self._token()) if callable(self._token) else self._token
        request.headers["Authorization"] = f"Bearer {token}"
        yield request


Auth = Kerberos | Credentials | httpx.Auth | tuple[str, str]


def _checked(token: object) -> str:
    # The HTTP library would quote a header that it cannot send.
    if not isinstance(token, str) or not re.fullmatch(r"\s*[!-~]+\s*", token):
        raise ConfigurationError(
            "A bearer token is ASCII text with no spaces.", "Leave out 'Bearer'."
        )
    return token.strip()

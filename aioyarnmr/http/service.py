"""A Hadoop service behind one or more addresses: failover and retries for every verb."""

import logging
import operator
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import httpx
import stamina

from aioyarnmr.errors import AioYarnMRError, RemoteError, UnreachableError
from aioyarnmr.http.connections import RetryEvent, notify, origin
from aioyarnmr.http.replies import TokenRefusedError, read_json
from aioyarnmr.http.session import Params, Session

T = TypeVar("T")

RETRIES = 4  # about two seconds of pauses
RETRIES_UNDER_HA = 20  # about a minute, for a standby to take over
RETRY_SECONDS = 300.0

logger = logging.getLogger("aioyarnmr.http")
# Retries are logged here. With no handler, stamina would print its own record of each to stderr.
logging.getLogger("stamina").addHandler(logging.NullHandler())


def is_passing(error: Exception) -> bool:
    """Whether another try, or another address, may succeed."""
    if isinstance(error, RemoteError):
        if error.exception:
            # With a token, a standby's refusal comes wrapped in another exception.
            return error.exception == "RetriableException" or "StandbyException" in str(error)
        # Hadoop names the exception of a lasting 5xx; a bare one is from something in between.
        return error.status >= 500 or error.status == httpx.codes.TOO_MANY_REQUESTS
    return isinstance(error, UnreachableError)


class Service:
    """The addresses of one service, tried in turn, beginning with the last that answered.

    `find_peers` is awaited when the only address is a standby's, and may add to `urls`.
    """

    def __init__(
        self,
        session: Session,
        name: str,
        urls: Callable[[], Awaitable[Sequence[str]]],
        advice: str,
        *,
        url_of: Callable[[str, str], str] = operator.add,
        find_peers: Callable[[], Awaitable[object]] | None = None,
    ) -> None:
        self.session = session
        self.name = name
        self.urls = urls
        self.url_of = url_of
        self._advice = advice
        self._find_peers = find_peers
        self._active = 0
        self._has_answered = False

    async def call(self, action: Callable[[str], Awaitable[T]], *, retry: bool = True) -> T:
        """Run `action` on a base URL, with failover and retries. It must be safe to repeat."""
        urls = await self.urls()
        options = self.session.connections.options
        retries = options.retries
        if retries is None:
            retries = RETRIES_UNDER_HA if len(urls) > 1 else RETRIES
        failure: Exception | None = None
        async for attempt in stamina.retry_context(
            on=UnreachableError,
            attempts=1 + retries * retry,
            timeout=RETRY_SECONDS,
            wait_max=4.0,
            wait_jitter=0.1,
        ):
            with attempt:
                if failure:
                    logger.info("Trying again: %s", failure)
                    notify(options.on_retry, RetryEvent(self.name, attempt.num - 1, failure))
                try:
                    return await self._try_each(await self.urls(), action)
                except UnreachableError as error:
                    failure = error
                    raise
        raise AssertionError("stamina raises the last error")

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Params | None = None,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        retry: bool = True,
    ) -> httpx.Response:
        """Send a request that is safe to repeat."""

        async def action(base: str) -> httpx.Response:
            response = await self.session.send(
                method, self.url_of(base, path), params=params, headers=headers, json=json
            )
            if _is_standby_resource_manager(response):
                # A standby answers /conf itself, and finding the peers asks for it.
                if self._find_peers and path != "/conf" and len(await self.urls()) == 1:
                    with suppress(AioYarnMRError):
                        await self._find_peers()
                raise UnreachableError(f"{origin(response.request.url)} is a standby")
            return response

        return await self.call(action, retry=retry)

    async def get_json(
        self, path: str, params: Params | None = None, *, retry: bool = True
    ) -> dict[str, Any]:
        """GET a JSON object."""
        return await read_json(await self.request("GET", path, params=params, retry=retry))

    async def _try_each(self, urls: Sequence[str], action: Callable[[str], Awaitable[T]]) -> T:
        failures: list[Exception] = []
        first = self._active
        for step in range(len(urls)):
            index = (first + step) % len(urls)
            try:
                result = await action(urls[index])
            except TokenRefusedError as error:
                if not error.may_be_standby or len(urls) == 1:
                    raise
                failures.append(error)
            except (RemoteError, UnreachableError) as error:
                if not is_passing(error):
                    self._active = index
                    if _is_unknown_path(error):
                        error.args = (f"{error}. Is this the {self.name}? {self._advice}",)
                    raise
                failures.append(error)
            else:
                self._active, self._has_answered = index, True
                return result
        # A token that has been good may be so again, once one of the standbys is active.
        if not self._has_answered and all(isinstance(each, TokenRefusedError) for each in failures):
            raise failures[0]
        reasons = "; ".join(str(failure).rstrip(".") for failure in failures)
        raise UnreachableError(
            f"The call to the {self.name} failed: {reasons}. {self._advice}"
        ) from failures[-1]


def _is_unknown_path(error: Exception) -> bool:
    unknown = (httpx.codes.NOT_FOUND, httpx.codes.METHOD_NOT_ALLOWED)
    return isinstance(error, RemoteError) and error.status in unknown and not error.exception


def _is_standby_resource_manager(response: httpx.Response) -> bool:
    # It redirects, to an address that may be unreachable from here. Once it has long known of
    # no active RM, it answers 200 in plain text.
    return response.content.startswith(
        (b"This is standby RM", b"Can not find any active RM", b"There is no active RM")
    )

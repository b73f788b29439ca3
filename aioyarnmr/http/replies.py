"""Reading Hadoop's replies: JSON, and errors turned into ours."""

import json
import re
from typing import Any

import anyio
import httpx

from aioyarnmr.errors import AuthenticationError, RemoteError
from aioyarnmr.http.connections import describe, origin

LARGE_REPLY = 256 * 1024
LONGEST_DETAIL = 2000


def raise_for_error(response: httpx.Response) -> None:
    """Raise the error that `response` reports, if it reports one."""
    if not response.is_error:
        return
    url, status = response.request.url, response.status_code
    exception, detail = _cause(response)
    if status == httpx.codes.UNAUTHORIZED and not exception:
        wanted = response.headers.get("WWW-Authenticate", "credentials")
        raise AuthenticationError(
            f"{origin(url)} wants authentication ({wanted}). Pass `auth` to Cluster."
        )
    raise RemoteError(
        f"{response.request.method} {describe(url)} gave {status} "
        f"{exception or response.reason_phrase}{': ' * bool(detail)}{detail}",
        status=status,
        exception=exception,
        detail=detail,
    )


async def read_json(response: httpx.Response) -> dict[str, Any]:
    """The JSON object in `response`. Anything else means that another server answered."""
    try:
        if len(response.content) < LARGE_REPLY:
            body = json.loads(response.content)
        else:
            # The hook is Python code, so the parser keeps handing the GIL back to the loop.
            body = await anyio.to_thread.run_sync(
                lambda: json.loads(response.content, object_hook=lambda fields: fields)
            )
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise RemoteError(
            f"{describe(response.request.url)} gave {response.status_code} "
            f"{response.headers.get('Content-Type', 'with no content')} where Hadoop gives JSON. "
            "Check that this is the right address.",
            status=response.status_code,
        )
    return body


def _cause(response: httpx.Response) -> tuple[str, str]:
    """The Java exception's name and its message, without the stack."""
    try:
        body = response.json()
        remote = body.get("RemoteException", body)
        exception, message = remote.get("exception", ""), str(remote.get("message") or "")
    except (ValueError, AttributeError):
        # Some refusals are plain text labelled as JSON. An HTML page says no more than its status.
        exception, message = "", "" if response.text.lstrip().startswith("<") else response.text
    message = re.split(r"\n\s+at ", message, maxsplit=1)[0]
    return exception, message.removeprefix("java.lang.Exception: ").strip()[:LONGEST_DETAIL]

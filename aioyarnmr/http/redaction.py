"""Keeping a request's secrets out of what is logged or raised about it."""

import re
from typing import Any

import httpx

RM_TOKEN_HEADER = "X-Hadoop-Delegation-Token"
RENEWED_TOKEN_HEADER = "Hadoop-YARN-RM-Delegation-Token"

_SECRET_HEADERS = ("Authorization", "Cookie", RM_TOKEN_HEADER, RENEWED_TOKEN_HEADER)
_HARMLESS_HEADERS = (b"content-length", b"content-type", b"date", b"server", b"transfer-encoding")
_HIDDEN = "<hidden>"


def redact(text: str, request: httpx.Request) -> str:
    """A server's words, less any secret of `request` that they repeat."""
    secrets = [request.url.params.get("delegation")]
    for name in _SECRET_HEADERS:
        secrets += [value.rpartition(" ")[2] for value in request.headers.get_list(name)]
    for secret in filter(None, secrets):
        text = text.replace(secret, _HIDDEN)
    return re.sub(r"(delegation|hadoop\.auth)=\S+", rf"\1={_HIDDEN}", text)


async def hide_reply_headers(event: str, details: dict[str, Any]) -> None:
    """httpcore's trace hook. It next logs `details`, with the reply's cookies and redirect."""
    if event.endswith("receive_response_headers.complete"):
        details["return_value"] = tuple(
            [
                (name, value if name.lower() in _HARMLESS_HEADERS else _HIDDEN)
                for name, value in part
            ]
            if isinstance(part, list)
            else part
            for part in details["return_value"]
        )

"""The pytest plugin, which gives any test suite the fixture `sandbox`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .sandbox import Sandbox


@pytest.fixture(scope="session")
def sandbox_options() -> dict[str, Any]:
    """The arguments of the session's `Sandbox`. Override this fixture to change them."""
    return {}


@pytest.fixture(scope="session")
def sandbox(sandbox_options: dict[str, Any]) -> Iterator[Sandbox]:
    """A real Hadoop for the whole session, or the running one that `AIOYARNMR_SANDBOX` names."""
    from anyio.from_thread import start_blocking_portal

    from aioyarnmr.errors import MissingToolError

    from .sandbox import Sandbox

    # A loop of its own leaves the tests free to use any loops, or none.
    with start_blocking_portal() as portal:
        if folder := os.environ.get("AIOYARNMR_SANDBOX"):
            sandbox = portal.call(Sandbox.attach, folder)
        else:
            sandbox = Sandbox(**sandbox_options)
            try:
                portal.call(sandbox.start)
            except MissingToolError as error:
                pytest.skip(str(error))
        yield sandbox
        portal.call(sandbox.aclose)

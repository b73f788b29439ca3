"""The pytest plugin, which gives any test suite the fixture `sandbox`."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .sandbox import Sandbox


@pytest.fixture(scope="session")
def sandbox_options() -> dict[str, Any]:
    """The arguments of the session's `Sandbox`. Override this fixture to change them."""
    return {}


@pytest.fixture(scope="session")
def sandbox(
    sandbox_options: dict[str, Any],
    pytestconfig: pytest.Config,
    tmp_path_factory: pytest.TempPathFactory,
) -> Sandbox:
    """A real Hadoop for the whole session, or the running one that `AIOYARNMR_SANDBOX` names."""
    from anyio.from_thread import start_blocking_portal

    from aioyarnmr.errors import MissingToolError

    from .sandbox import Sandbox
    from .sharing import shared

    if folder := os.environ.get("AIOYARNMR_SANDBOX"):
        with start_blocking_portal() as portal:
            return portal.call(Sandbox.attach, folder)
    base = tmp_path_factory.getbasetemp()
    is_xdist_worker = hasattr(pytestconfig, "workerinput")
    use = shared(base.parent if is_xdist_worker else base, sandbox_options)
    # Not a fixture's teardown, in which the wait for other workers would count as a test's time.
    session = ExitStack()
    pytestconfig.add_cleanup(session.close)
    try:
        return session.enter_context(use)
    except MissingToolError as error:
        pytest.skip(str(error))

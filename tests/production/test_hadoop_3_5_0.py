"""Hadoop 3.5.0, with HttpFS, a separate web proxy, CSRF checks and nginx."""

import pytest

from tests.production.suites.gateways import TestGateways, TestHttpFs, gateway, knox  # noqa: F401
from tests.production.suites.versions import CSRF, TestFrameworkArchive, TestReplies  # noqa: F401
from tests.support.sandboxes import own_sandbox

pytestmark = pytest.mark.exhaustive


@pytest.fixture(scope="module")
async def sandbox():
    async with own_sandbox(CSRF, version="3.5.0", httpfs=True, web_proxy=True) as sandbox:
        yield sandbox

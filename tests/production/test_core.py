"""The core suite on the shared sandbox, or with `--site` on one that has those site files."""

import pytest

from tests.production.suites.core import TestCore  # noqa: F401
from tests.support.sandboxes import own_sandbox

# On stock settings the rest of the default tests cover the same ground.
pytestmark = [pytest.mark.core, pytest.mark.exhaustive, pytest.mark.hadoop]


@pytest.fixture(scope="module")
async def site_sandbox(pytestconfig, sandbox_options):
    async with own_sandbox(**sandbox_options, site=pytestconfig.getoption("--site")) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def sandbox(request):
    return request.getfixturevalue(
        "site_sandbox" if request.config.getoption("--site") else "sandbox"
    )

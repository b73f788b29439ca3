"""nginx in Knox's layout, in front of the shared sandbox."""

from tests.production.suites.gateways import TestGateways, gateway, knox  # noqa: F401

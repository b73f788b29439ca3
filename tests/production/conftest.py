"""Each test file here starts one special sandbox, and imports the suites to run on it."""

import pytest

pytest.register_assert_rewrite("tests.production.suites")


@pytest.fixture(autouse=True)
def no_ambient_identity(monkeypatch, tmp_path):
    """Keeps the tickets and tokens of whoever runs the tests out of them."""
    monkeypatch.setenv("KRB5CCNAME", str(tmp_path / "tickets"))
    monkeypatch.setenv("KRB5_CLIENT_KTNAME", str(tmp_path / "no.keytab"))
    for name in ("HADOOP_TOKEN_FILE_LOCATION", "HADOOP_PROXY_USER", "HADOOP_USER_NAME"):
        monkeypatch.delenv(name, raising=False)

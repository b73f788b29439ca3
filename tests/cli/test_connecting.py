"""Flags and the environment choose the cluster, and prove who is calling."""

import pytest

from tests.support.gateway import JWT, PASSWORD, nginx_before


@pytest.fixture(scope="module")
async def gateway(sandbox, tmp_path_factory):
    async with nginx_before(sandbox, tmp_path_factory.mktemp("gateway")) as gateway:
        yield gateway


async def test_site_files_serve_from_the_environment_or_a_flag(offline, sandbox):
    words = ("fs", "-test", "-d", ".", "--user", sandbox.user)
    await offline(*words, env={"HADOOP_CONF_DIR": str(sandbox.conf_dir)})
    await offline(*words, "--conf-dir", sandbox.conf_dir, env={"AIOYARNMR_URL": "unused"})


@pytest.mark.parametrize("env", [{"AIOYARNMR_PASSWORD": PASSWORD}, {"AIOYARNMR_TOKEN": JWT}])
async def test_a_gateways_secret_comes_from_the_environment(offline, sandbox, gateway, env):
    words = ("fs", "-ls", "-d", "-C", "/user", "--webhdfs", gateway.topology)
    words += ("--user", sandbox.user, "--ca-file", gateway.ca_file)
    done = await offline(*words, "--debug", env=env)
    assert (done.out, "GETFILESTATUS" in done.err) == ("/user\n", True)
    assert not any(secret in done.err for secret in env.values())
    [name] = env
    assert name in (await offline(*words, env={name: "wrong"}, code=3)).err


async def test_each_missing_certificate_is_named_by_its_flag(offline, gateway):
    words = ("job", "-list-active-trackers", "--url", gateway.mutual_url)
    assert "--ca-file" in (await offline(*words, code=3)).err
    own = ("--cert", gateway.folder / "client.pem", "--key", gateway.folder / "client.key")
    assert "tracker_" in (await offline(*words, "--ca-file", gateway.ca_file, *own)).out

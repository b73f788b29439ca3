"""What a running sandbox offers, and how a sandbox answers misuse."""

import asyncio
import os

import httpx
import pytest

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import ClusterClosedError, ConfigurationError, SandboxError
from aioyarnmr.testing import Sandbox


async def get(url, **query):
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        return (await http.get(url, params=query)).raise_for_status().json()


async def test_ordinary_users_own_their_homes_and_nothing_more(sandbox):
    homes = await get(f"{sandbox.webhdfs_url}/webhdfs/v1/user", op="LISTSTATUS")
    owners = {home["pathSuffix"]: home["owner"] for home in homes["FileStatuses"]["FileStatus"]}
    assert (owners[sandbox.user], owners["bob"]) == (sandbox.user, "bob")
    with pytest.raises(SandboxError, match=r"(?s)`hadoop fs` exited with code 1.*denied: user=bob"):
        await sandbox.run("hadoop", "fs", "-mkdir", f"/user/{sandbox.user}/by bob", user="bob")


async def test_commands_ignore_the_callers_own_hadoop_variables(sandbox, monkeypatch):
    monkeypatch.setenv("HADOOP_CLASSPATH", "/another/cluster/conf")
    assert (await sandbox.run("hadoop", "classpath")).stdout == f"{sandbox.classpath}\n"
    asked = await sandbox.run("hadoop", "classpath", env={"HADOOP_CLASSPATH": "mine.jar"})
    assert asked.stdout.endswith(":mine.jar\n")


async def test_cancelling_a_command_kills_it(sandbox, tmp_path):
    os.mkfifo(pipe := tmp_path / "arguments")
    # Java reads its options from the pipe, and so never gets any further.
    command = asyncio.create_task(
        sandbox.run("hadoop", "version", env={"HADOOP_CLIENT_OPTS": f"-XX:Flags={pipe}"})
    )
    with await asyncio.to_thread(pipe.open, "wb", buffering=0) as writer:
        command.cancel()
        with pytest.raises(asyncio.CancelledError):
            await command
        with pytest.raises(BrokenPipeError):
            writer.write(b"anyone there?")


def test_the_site_files_leave_a_jobs_classpath_and_timing_stock(sandbox):
    conf = Configuration.from_dir(sandbox.conf_dir)
    assert conf["mapreduce.framework.name"] == "yarn"
    words = ("classpath", "HADOOP_MAPRED_HOME", "heartbeat", "locateFollowingBlock", "uber")
    assert not [key for key in conf if any(word in key + conf.get_raw(key) for word in words)]


async def test_the_parked_queue_has_no_room(sandbox):
    reply = await get(f"{sandbox.url}/ws/v1/cluster/scheduler")
    queues = reply["scheduler"]["schedulerInfo"]["queues"]["queue"]
    room = {queue["queueName"]: queue["absoluteMaxCapacity"] for queue in queues}
    assert room == {"default": 100, "parked": 0, "narrow": 100}


async def test_closing_an_attached_sandbox_closes_only_its_connection(sandbox):
    attached = await Sandbox.attach(sandbox.folder)
    cluster = attached.cluster
    assert attached.cluster is cluster
    assert await cluster.fs.exists("/user/bob")
    await asyncio.create_task(attached.aclose())
    with pytest.raises(ClusterClosedError):
        await cluster.fs.exists("/user/bob")
    assert await get(f"{sandbox.history_url}/ws/v1/history/info")


async def test_what_needs_another_option_or_name_says_so(sandbox):
    with pytest.raises(SandboxError, match=r"Sandbox\(ha=True\)"):
        await sandbox.fail_over()
    with pytest.raises(SandboxError, match=r"Sandbox\(kerberos=True\)"):
        sandbox.principal("bob")
    with pytest.raises(SandboxError, match=r"'jhs'.*'history'"):
        await sandbox.stop_daemon("jhs")
    with pytest.raises(SandboxError, match="already"):
        await sandbox.start()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"version": "2.7.3"}, "3.4.2"),
        ({"user": "alice; reboot"}, "user"),
        ({"timeout": 0}, "timeout"),
        ({"nodes": 0}, "nodes"),
        ({"nodes": 3, "kerberos": True}, "one node"),
        ({"conf": {"dfs.replication": None}}, "conf"),
    ],
)
def test_a_bad_argument_is_refused_at_once(arguments, named):
    with pytest.raises(ConfigurationError, match=named):
        Sandbox(**arguments)


async def test_a_sandbox_that_is_not_running_says_so(tmp_path):
    with pytest.raises(SandboxError, match="not running"):
        Sandbox().connect()
    with pytest.raises(SandboxError, match="No sandbox is running in"):
        await Sandbox.attach(tmp_path)
    with pytest.raises(SandboxError, match="must be an unpacked Apache Hadoop"):
        await Sandbox(hadoop_home=tmp_path).start()

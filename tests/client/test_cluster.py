"""How a Cluster finds its servers, and whom it acts as."""

import asyncio

import pytest

from aioyarnmr import (
    Cluster,
    Configuration,
    ConfigurationError,
    PathPermissionError,
    RemoteError,
    RunState,
    UnreachableError,
)


@pytest.fixture(autouse=True)
def _no_ambient_cluster(monkeypatch):
    for name in ("AIOYARNMR_URL", "HADOOP_CONF_DIR", "HADOOP_USER_NAME"):
        monkeypatch.delenv(name, raising=False)


def test_with_nothing_to_go_by_it_says_how_to_configure_it():
    with pytest.raises(ConfigurationError, match="AIOYARNMR_URL or HADOOP_CONF_DIR"):
        Cluster()


@pytest.mark.parametrize("url", ["rm:8088", "hdfs://nn:8020", "", [], "http://me:s3cret@rm:8088"])
def test_a_url_that_is_no_web_address_is_refused(url):
    with pytest.raises(ConfigurationError) as error:
        Cluster(url)
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize("option", [{"timeout": 0}, {"max_requests": 0}, {"retries": -1}])
def test_a_bound_that_could_never_be_met_is_refused(option):
    with pytest.raises(ConfigurationError, match=next(iter(option))):
        Cluster("http://localhost:8088", **option)


@pytest.mark.parametrize("way", ["url", "page", "AIOYARNMR_URL", "HADOOP_CONF_DIR", "conf"])
async def test_each_way_of_naming_the_cluster_reaches_it(sandbox, workspace, monkeypatch, way):
    monkeypatch.setenv("HADOOP_USER_NAME", sandbox.user)
    if way.isupper():
        monkeypatch.setenv(way, sandbox.url if "URL" in way else str(sandbox.conf_dir))
    arguments = {"url": {"url": sandbox.url}, "page": {"url": f"{sandbox.url}/cluster/"}}
    if way == "conf":
        arguments[way] = {"conf": await asyncio.to_thread(Configuration.from_dir, sandbox.conf_dir)}
    async with Cluster(**arguments.get(way, {})) as cluster:
        job = workspace.parked(cluster)
        await job.submit()
        assert (await job.get_status()).user == sandbox.user


async def test_job_xml_holds_no_secret_of_the_site_and_no_setting_of_a_daemon(sandbox, workspace):
    site = {"fs.s3a.secret.key": "hunter2", "mapreduce.task.io.sort.mb": 50}
    async with Cluster(sandbox.url, user=sandbox.user, conf=site) as cluster:
        job = workspace.parked(cluster)
        await job.submit()
        job_xml = await cluster.fs.read_bytes(f"{job.conf['mapreduce.job.dir']}/job.xml")
    assert b"mapreduce.task.io.sort.mb" in job_xml
    assert b"hunter2" not in job_xml
    assert b"yarn.nodemanager.aux-services" not in job_xml


async def test_a_dead_address_is_passed_over(sandbox, workspace, dead_url):
    urls, webhdfs = [dead_url, sandbox.url], [dead_url, sandbox.webhdfs_url]
    async with Cluster(urls, webhdfs=webhdfs, user=sandbox.user) as cluster:
        await workspace.parked(cluster).submit()
    assert len(await workspace.live_applications()) == 1


async def test_an_unreachable_url_is_named(workspace, dead_url):
    async with Cluster(dead_url, retries=1) as cluster:
        with pytest.raises(UnreachableError, match=f"ResourceManager.*{dead_url}.*8088"):
            await workspace.parked(cluster).submit()


async def test_another_daemons_url_is_named(sandbox, workspace):
    async with Cluster(sandbox.webhdfs_url, user=sandbox.user) as cluster:
        with pytest.raises(RemoteError, match=f"{sandbox.webhdfs_url}.*ResourceManager"):
            await workspace.parked(cluster).submit()
    assert await workspace.leftovers() == []


async def test_the_local_runner_is_never_pointed_at_a_remote_file_system():
    conf = {"mapreduce.framework.name": "local", "fs.defaultFS": "hdfs://localhost:8020"}
    async with Cluster(conf=conf) as cluster:
        with pytest.raises(ConfigurationError, match=r"fs\.defaultFS"):
            await cluster.fs.exists("/data")


async def test_a_view_acts_as_its_own_user_only(sandbox, cluster, workspace):
    other = cluster.as_user(sandbox.other_user)
    job = workspace.job(other, queue="parked", output=f"as-{workspace.tag}")
    await job.submit()

    assert (await job.get_status()).user == sandbox.other_user
    assert job.output == f"/user/{sandbox.other_user}/as-{workspace.tag}"
    with pytest.raises(PathPermissionError):
        await other.fs.mkdir(f"{workspace.folder}/intruder")
    with pytest.raises(PathPermissionError):
        await cluster.fs.listdir(job.conf["mapreduce.job.dir"])

    seen_by_us = await cluster.get_job(job.id)
    await job.kill_job()
    assert (await seen_by_us.get_status(max_age=600)).state is RunState.PREP
    await other.aclose()
    assert await seen_by_us.get_job_state() is RunState.KILLED

"""Settings that a site keeps in odd places: in a JVM, on another server, or in a queue."""

import logging
import re

import httpx
import pytest

from aioyarnmr import Cluster, Configuration, ConfigurationError, JarJob
from aioyarnmr.conf.variables import unknown_variables, value_in
from tests.support.sites import AM, AMBARI, site_files
from tests.support.tampering import Tampering

FRAMEWORK = "mapreduce.application.framework.path"
HISTORY = "mapreduce.jobhistory.webapp.address"
_OF_MAPRED = re.compile(rb"<property><name>(mapred|yarn\.app\.).*?</property>", re.DOTALL)


def test_every_use_of_ambaris_variable_is_found():
    for key, value in AMBARI.items():
        conf = site_files({key: value})
        assert unknown_variables(conf) == ({"hdp.version": key} if "${" in str(value) else {})
        conf["hdp.version"] = "3"
        assert unknown_variables(conf) == {}


@pytest.mark.parametrize(
    "values",
    [
        {f"{AM}.env": "HADOOP_MAPRED_HOME=${HADOOP_HOME},A=${B:-c.d}"},
        {"mapreduce.map.java.opts": "-Dscratch=${java.io.tmpdir}"},
        {"mapreduce.map.java.opts": "-Dv=${our.version}", f"{AM}.command-opts": "-Dour.version=1"},
        {"my.template": "Dear ${customer.name}"},
    ],
)
def test_a_variable_that_a_node_will_know_is_left_to_it(values):
    assert unknown_variables(Configuration(values)) == {}


@pytest.mark.parametrize(
    ("written", "expanded", "value"),
    [
        ("/${user.name}/${v.v}/a.${v.v}.jar", "/yarn/3.1-7/a.3.1-7.jar", "3.1-7"),
        ("-Dv=${v.v}", "-Dv=${v.v}", None),
        ("-Dv=${v.v}", "-Xmx1g", None),
        ("-Dv=${v.v}", "-Dv=$(reboot)", None),
    ],
)
def test_a_variable_is_read_from_a_servers_expansion(written, expanded, value):
    assert value_in(written, expanded, "v.v") == value


@pytest.mark.parametrize("key", [FRAMEWORK, f"{AM}.admin-command-opts", "mapreduce.admin.user.env"])
async def test_an_unknown_variable_is_refused_by_name(sandbox, workspace, key):
    conf = {key: AMBARI[key]}
    conf["mapreduce.application.classpath"] = "$PWD/mr-framework/*"
    async with sandbox.connect(conf=conf) as cluster:
        driver = JarJob(cluster, jar=sandbox.examples_jar, tags=[workspace.tag])
        for job in (workspace.parked(cluster), driver):
            with pytest.raises(ConfigurationError, match=rf"{key} .* Set hdp.version with conf="):
                await job.submit()
    assert await workspace.applications() == await workspace.leftovers() == []


async def test_a_variable_may_be_given_by_the_job(sandbox, workspace):
    async with sandbox.connect(conf={f"{AM}.admin-command-opts": "-Dv=${hdp.version}"}) as cluster:
        given = {"queue": "parked", "conf": {"hdp.version": "3"}}
        driver = JarJob(cluster, jar=sandbox.examples_jar, tags=[workspace.tag], **given)
        for job in (workspace.job(cluster, **given), driver):
            await job.submit()
            assert job.conf[f"{AM}.admin-command-opts"] == "-Dv=3"


@pytest.fixture
async def forgetful(sandbox):
    """A ResourceManager that has never read mapred-site.xml, and a history server that can stop."""

    async def answer(request):
        if str(request.url).startswith(sandbox.history_url) and wire.is_history_down:
            raise httpx.ConnectError("refused")
        if str(request.url).startswith(f"{sandbox.url}/conf"):
            whole = await (await wire._upstream.handle_async_request(request)).aread()
            return httpx.Response(200, content=_OF_MAPRED.sub(b"", whole))
        return None

    async with Tampering(answer) as wire:
        wire.is_history_down = False
        yield wire


async def test_the_history_server_tells_what_the_resource_manager_lacks(
    sandbox, workspace, forgetful
):
    forgetful.is_history_down = True
    async with Cluster(sandbox.url, user=sandbox.user, transport=forgetful) as cluster:
        job = workspace.parked(cluster)
        with pytest.raises(ConfigurationError, match=r"application.classpath.* as history="):
            await job.submit()
        assert await workspace.applications() == []
        assert await cluster.get_all_jobs(tags=[workspace.tag]) == []

        forgetful.is_history_down = False
        await job.submit()
    assert sandbox.history_url.endswith(job.conf[HISTORY])
    assert not job.conf.is_chosen("mapreduce.framework.name")


@pytest.mark.parametrize("given", ["mapreduce.framework.name", "fs.defaultFS"])
async def test_whoever_describes_the_cluster_is_believed(
    sandbox, cluster, workspace, forgetful, caplog, given
):
    forgetful.is_history_down = True
    conf = {given: (await cluster.get_configuration())[given]}
    async with Cluster(sandbox.url, user=sandbox.user, conf=conf, transport=forgetful) as own:
        await workspace.parked(own).submit()
    warnings = [record for record in caplog.records if record.levelno == logging.WARNING]
    assert len(warnings) == (given == "fs.defaultFS")


async def test_naming_the_file_system_loses_no_other_setting(sandbox, cluster, workspace):
    site = await cluster.get_configuration()
    for webhdfs in (None, sandbox.webhdfs_url):
        async with sandbox.connect(
            conf={"fs.defaultFS": site["fs.defaultFS"]}, webhdfs=webhdfs
        ) as own:
            job = workspace.parked(own)
            await job.submit()
            assert job.conf[HISTORY] == site[HISTORY]
            await job.kill_job()


@pytest.mark.parametrize(
    ("is_placed_elsewhere", "asked", "given"), [(False, None, 3), (True, None, 3), (False, 1, 1)]
)
async def test_a_job_gets_its_queues_default_priority(
    sandbox, workspace, is_placed_elsewhere, asked, given
):
    async def answer(request):
        if request.url.path.endswith("/scheduler"):
            queues = await (await wire._upstream.handle_async_request(request)).aread()
            parked = rb'("queueName":"parked".*?"defaultPriority":)0'
            return httpx.Response(200, content=re.sub(parked, rb"\g<1>3", queues, count=1))
        if request.url.path.endswith("/apps") and request.method == "POST":
            body = request.content.replace(b'"queue":"default"', b'"queue":"parked"')
            headers = {"Content-Type": "application/json"}
            placed = httpx.Request("POST", request.url, content=body, headers=headers)
            return await wire._upstream.handle_async_request(placed)
        return None

    async with Tampering(answer) as wire, sandbox.connect(transport=wire) as cluster:
        queue = "default" if is_placed_elsewhere else "parked"
        job = workspace.parked(cluster, queue=queue, priority=asked)
        await job.submit()
        app = await cluster.resource_manager.get_application(job.id.application_id)
        assert (app.priority, job.status.priority) == (given, given)
        assert app.queue.endswith("parked")


async def test_a_history_folder_on_an_object_store_is_passed_over(sandbox, workspace):
    async def busy_once(request):
        is_first = wire.paths.count(request.url.path) == 1
        return httpx.Response(503) if request.url.path.endswith("/counters") and is_first else None

    job = workspace.job()
    await job.run()
    conf = {
        f"mapreduce.jobhistory.{name}-dir": "s3a://logs/x" for name in ("intermediate-done", "done")
    }
    async with Tampering(busy_once) as wire, sandbox.connect(conf=conf, transport=wire) as cluster:
        counters = await (await cluster.get_job(job.id)).get_counters()
    assert counters.find_counter("TaskCounter", "MAP_INPUT_RECORDS") == 2

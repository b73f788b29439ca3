"""Turning a `hadoop jar` driver into a launcher: a one-map job whose task runs it."""

import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import anyio

from aioyarnmr.conf import Configuration
from aioyarnmr.conf.variables import unknown_variables
from aioyarnmr.definition import Driver, JobDefinition
from aioyarnmr.errors import JobDefinitionError, UnsupportedError
from aioyarnmr.models.roles import Command
from aioyarnmr.models.status import LAUNCHER_TAG, child_tag
from aioyarnmr.submission.cache_items import JOB_JAR, CacheItem
from aioyarnmr.submission.classpath import set_mapreduce_classpath
from aioyarnmr.submission.environment import REQUIREMENTS_KEY
from aioyarnmr.submission.job_conf import ConfiguredJob, configure
from aioyarnmr.submission.jvm_options import ADD_OPENS, AM, idle_master_options
from aioyarnmr.submission.tuning import close_files_sooner

_SCRIPT = Path(__file__).with_name("driver.sh")
_TAGS = "mapreduce.job.tags"
_HISTORY = "mapreduce.jobhistory.address"
_PARENT_TAG = child_tag("${env.mapreduce_job_id}")
_GENERIC_OPTION = re.compile(r"--?(files|archives|libjars|conf)")
# Java's client decodes a cache file's URI, and then parses it again.
_NOT_IN_A_URI = re.compile(r'[\s"<>\\^`{|}\[\]%?]')
_DRIVERS_OWN = ("inputs", "output", "overwrite", "mapper", "combiner", "reducer")
# What the launcher has in common with the jobs that its driver starts.
_SHARED = re.compile(
    r"mapreduce\.job\.(name|queuename|priority|reservation\.id|acl-.*|.*node-label-expression)"
    r"|yarn\.app\.mapreduce\.am\.staging-dir|mapreduce\.application\..*|aioyarnmr\..*"
    r"|mapreduce\.jobhistory\.(address|principal)|mapreduce\.job\.(hdfs-servers.*|credentials\..*)"
)


async def configure_launcher(
    job: JobDefinition,
    driver: Driver,
    site: Configuration,
    withheld: Collection[str],
    *,
    is_secure: bool,
) -> ConfiguredJob:
    """The job that runs `driver`."""
    conf = site.copy()
    conf.update(job.conf)
    _check(job, conf)
    conf.pop(REQUIREMENTS_KEY, None)  # no driver needs them, and a URL may hold a password
    for key in withheld:
        if key not in job.conf:
            del conf[key]
    await anyio.to_thread.run_sync(_check_jar, Path(str(job.jar)))
    shipped: list[CacheItem] = []
    args = await anyio.to_thread.run_sync(_ship_files, job, driver, conf, shipped)
    _set_for_children(conf, is_secure)

    jar_name = CacheItem(str(job.jar), JOB_JAR).staged_name
    heap, memory = driver.heap_mb, driver.heap_mb + 1024
    start = ["kerberos" if is_secure else "simple", str(heap), jar_name, driver.main_class or ""]
    launcher = JobDefinition(
        conf={
            **{key: value for key, value in job.conf.items() if _SHARED.fullmatch(key)},
            **{name: job.conf[name] for name in unknown_variables(site) if name in job.conf},
            "mapreduce.am.max-attempts": 1,
            "mapreduce.task.timeout": 0,
            # One container serves, and the driver's logs are the ApplicationMaster's.
            "mapreduce.job.ubertask.enable": True,
            "mapreduce.map.cpu.vcores": 1,
            f"{AM}.command-opts": idle_master_options(site),
        },
        name=job.name or driver.main_class or Path(str(job.jar)).name,
        mapper=Command(["bash", _SCRIPT.name, *start, *args]),
        num_reduce_tasks=0,
        output_format_class="NullOutputFormat",
        max_map_attempts=1,
        am_memory_mb=memory,
        map_memory_mb=memory,
        tags=[*job.tags, LAUNCHER_TAG],
        jar=job.jar,
        streaming_jar=job.streaming_jar,
        env=job.env,
        credentials=job.credentials,
        lifetime=job.lifetime,
        idempotency_key=job.idempotency_key,
    )
    configured = await configure(launcher, site)
    generated = {
        _SCRIPT.name: await anyio.Path(_SCRIPT).read_bytes(),
        "aioyarnmr-site.xml": conf.to_xml(),
    }
    shipped += [CacheItem(name, name, content=content) for name, content in generated.items()]
    return replace(configured, cache=[*configured.cache, *shipped], is_launcher=True)


def _check(job: JobDefinition, conf: Configuration) -> None:
    if not job.jar:
        raise JobDefinitionError("A JarJob needs jar=<the jar that holds the driver>.")
    for name in _DRIVERS_OWN:
        if getattr(job, name):
            raise JobDefinitionError(f"A JarJob has no `{name}`: its driver decides, from `args`.")
    if not conf.get(_HISTORY, "unset").strip():
        raise UnsupportedError(
            f"A driver cannot run here: {_HISTORY} is empty, and with no history server Java's "
            "client reports a failed job as a success.",
            "Set it, or define the job with Job and JavaClass.",
        )


def _check_jar(jar: Path) -> None:
    if jar.is_file() and not zipfile.is_zipfile(jar):
        raise JobDefinitionError(
            f"{jar} is not a jar, or is cut short.", "Build or fetch it again."
        )


def _set_for_children(conf: Configuration, is_secure: bool) -> None:
    if is_secure:
        # The driver has the launcher's tokens and no ticket. It must keep them after its first job,
        # and cannot fetch one for the timeline server.
        conf["mapreduce.job.complete.cancel.delegation.tokens"] = False
        conf["yarn.timeline-service.enabled"] = False
    conf.pop("mapreduce.job.credentials.binary", None)  # it is on the client
    conf.pop("mapreduce.job.name", None)
    conf["mapreduce.framework.name"] = "yarn"
    conf[_TAGS] = [*conf.get_trimmed_strings(_TAGS), _PARENT_TAG]
    options = conf.get_raw(f"{AM}.admin-command-opts", "")
    conf[f"{AM}.admin-command-opts"] = f"{ADD_OPENS} {options}"
    set_mapreduce_classpath(conf, find_streaming=False)
    close_files_sooner(conf)


def _ship_files(
    job: JobDefinition, driver: Driver, conf: Configuration, shipped: list[CacheItem]
) -> list[str]:
    """Send along the client's files that the driver will ask for, and return its arguments."""

    def ship(location: str, option: str) -> list[str]:
        """Where the driver finds `location`, relative to its working directory."""
        item = CacheItem.parse(location, is_archive=option == "archives")
        if option == "libjars" and item.link == "*" and not item.is_remote:
            jars = sorted(Path(item.source).parent.glob("*.jar"))
            return [each for jar in jars for each in ship(str(jar), option)]
        if option != "conf" and (illegal := _NOT_IN_A_URI.search(item.staged_name + item.link)):
            raise JobDefinitionError(
                f"Java's client cannot send {location} to a job, because of the {illegal[0]!r} in "
                "its name.",
                "Rename it.",
            )
        if option == "libjars" or not item.is_remote:  # jars are on the driver's classpath too
            shipped.append(CacheItem(item.source, item.staged_name))
        if item.is_remote:
            return [quote(location, safe="/:#")]
        if option == "conf":
            return [item.link]
        return [quote(item.staged_name) + f"#{quote(item.link)}" * item.is_archive]

    for key, option in (("tmpfiles", "files"), ("tmparchives", "archives"), ("tmpjars", "libjars")):
        found = [each for given in getattr(job, option) for each in ship(str(given), option)]
        if found:
            conf[key] = [each if ":" in each else "file://${env.PWD}/" + each for each in found]

    args = list(driver.args)
    for index, arg in enumerate(args):
        flag = _GENERIC_OPTION.fullmatch(args[index - 1]) if index else None
        locations = list(filter(None, arg.split(",")))
        if flag and any(map(_can_ship, locations)):
            args[index] = ",".join(each for given in locations for each in ship(given, flag[1]))
        elif re.match(rf"(-D)?{re.escape(_TAGS)}=", arg):
            args[index] = f"{arg},{_PARENT_TAG}"  # or its jobs could not be found, nor killed
    return args


def _can_ship(location: str) -> bool:
    """A list after `-files` that names no file here is left for the driver to judge."""
    item = CacheItem.parse(location)
    path = Path(item.source.removeprefix("file:").removesuffix("*"))
    return item.is_remote or path.exists()

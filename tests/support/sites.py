"""Sandboxes whose site files are written in the style of a cluster manager.

The daemons are still Apache's own: these imitate a vendor's settings, not its distribution.
"""

import asyncio
import io
import os
import tarfile
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch
from xml.sax.saxutils import escape

from aioyarnmr import Configuration
from aioyarnmr.conf.values import to_text
from aioyarnmr.testing import Sandbox

AM = "yarn.app.mapreduce.am"
SNAPPY = "org.apache.hadoop.io.compress.SnappyCodec"
HDP_VERSION = "3.1.5.0-152"
# Ambari's start-up scripts give this to each daemon and to Java's client. No file holds it.
HDP_PROPERTY = f"-Dhdp.version={HDP_VERSION}"

_FRAMEWORK = "/hdp/apps/${hdp.version}/mapreduce/mapreduce.tar.gz"
_IPV4 = "-Djava.net.preferIPv4Stack=true"
_HDP_TASK = f"-server -XX:NewRatio=8 {_IPV4} -Dhdp.version=${{hdp.version}}"
_JARS = ("mapreduce", "common", "common/lib", "yarn", "yarn/lib", "hdfs", "hdfs/lib", "tools/lib")

FAIR = {
    "yarn.resourcemanager.scheduler.class": (
        "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler"
    ),
    "yarn.scheduler.fair.allocation.file": str(Path(__file__).with_name("fair-scheduler.xml")),
}
AMBARI = {
    "mapreduce.application.framework.path": f"{_FRAMEWORK}#mr-framework",
    "mapreduce.application.classpath": ":".join(
        [
            *(f"$PWD/mr-framework/hadoop/share/hadoop/{folder}/*" for folder in _JARS),
            "/usr/hdp/${hdp.version}/hadoop/lib/hadoop-lzo-0.6.0.${hdp.version}.jar",
            "/etc/hadoop/conf/secure",
        ]
    ),
    f"{AM}.staging-dir": "/user",
    f"{AM}.resource.mb": 6144,
    f"{AM}.admin-command-opts": "-Dhdp.version=${hdp.version}",
    f"{AM}.command-opts": "-Xmx4915m -Dhdp.version=${hdp.version}",
    f"{AM}.log.level": "INFO",
    "mapreduce.admin.map.child.java.opts": _HDP_TASK,
    "mapreduce.admin.reduce.child.java.opts": _HDP_TASK,
    "mapreduce.admin.user.env": "LD_LIBRARY_PATH=/usr/hdp/${hdp.version}/hadoop/lib/native",
    "mapreduce.am.max-attempts": 2,
    "mapreduce.map.memory.mb": 6144,
    "mapreduce.map.java.opts": "-Xmx4915m",
    "mapreduce.reduce.memory.mb": 12288,
    "mapreduce.reduce.java.opts": "-Xmx9830m",
    "mapreduce.map.speculative": False,
    "mapreduce.reduce.speculative": False,
    "mapreduce.task.io.sort.mb": 2047,
    "mapreduce.task.timeout": 300_000,
    "mapreduce.output.fileoutputformat.compress": False,
    "mapreduce.jobhistory.intermediate-done-dir": "/mr-history/tmp",
    "mapreduce.jobhistory.done-dir": "/mr-history/done",
    "yarn.scheduler.maximum-allocation-mb": 12288,
    # Only book-keeping, so that a dozen such containers are allowed at once.
    "yarn.nodemanager.resource.memory-mb": 256 * 1024,
}
CLOUDERA = {
    "mapreduce.application.classpath": (
        "$HADOOP_MAPRED_HOME/*,$HADOOP_MAPRED_HOME/lib/*,$MR2_CLASSPATH"
    ),
    # Cloudera Manager gives these to its NodeManagers. It keeps MapReduce's jars in one folder.
    "yarn.nodemanager.admin-env.HADOOP_MAPRED_HOME": "${env.HADOOP_HOME}/share/hadoop/mapreduce",
    f"{AM}.staging-dir": "/user",
    f"{AM}.resource.mb": 1024,
    f"{AM}.resource.cpu-vcores": 1,
    f"{AM}.command-opts": f"{_IPV4} -Xmx825955249",
    f"{AM}.admin.user.env": "LD_LIBRARY_PATH=$HADOOP_COMMON_HOME/lib/native:$JAVA_LIBRARY_PATH",
    "mapreduce.admin.user.env": "LD_LIBRARY_PATH=$HADOOP_COMMON_HOME/lib/native:$JAVA_LIBRARY_PATH",
    "mapreduce.am.max-attempts": 2,
    "mapreduce.job.heap.memory-mb.ratio": 0.8,
    "mapreduce.job.reduces": 2,
    "mapreduce.job.ubertask.enable": False,
    **{
        f"mapreduce.{phase}.{key}": value
        for phase in ("map", "reduce")
        for key, value in {
            "memory.mb": 0,
            "cpu.vcores": 1,
            "java.opts": _IPV4,
            "speculative": False,
        }.items()
    },
    "mapreduce.map.output.compress": True,
    "mapreduce.map.output.compress.codec": SNAPPY,
    "mapreduce.task.io.sort.mb": 256,
    "mapreduce.task.timeout": 600_000,
    "mapreduce.jobhistory.intermediate-done-dir": "/user/history/done_intermediate",
    "mapreduce.jobhistory.done-dir": "/user/history/done",
}
# What administrators go on to choose: a collector, compressed output and the other scheduler.
CUSTOMISED = {
    **CLOUDERA,
    **FAIR,
    f"{AM}.admin-command-opts": "-XX:+UseG1GC",
    "mapreduce.admin.map.child.java.opts": "-XX:+UseG1GC",
    "mapreduce.admin.reduce.child.java.opts": "-XX:+UseG1GC",
    "mapreduce.output.fileoutputformat.compress": True,
    "mapreduce.output.fileoutputformat.compress.codec": SNAPPY,
}
SITES = {
    "stock": {},
    "ambari": AMBARI,
    "cloudera": CLOUDERA,
    "fair": FAIR,
    "customised": CUSTOMISED,
}


def site_files(values, final=(), name="mapred-site.xml"):
    """`values` as a server shows them when it has read them from the file `name`."""
    properties = "".join(
        f"<property><name>{key}</name><value>{escape(to_text(value))}</value>"
        f"<final>{to_text(key in final)}</final><source>{name}</source></property>"
        for key, value in values.items()
    )
    return Configuration.from_xml(f"<configuration>{properties}</configuration>".encode())


@asynccontextmanager
async def site_sandbox(name, conf=None, **options):
    """A running sandbox with one of `SITES`, and with all that those settings refer to."""
    sandbox = Sandbox(conf={**SITES[name], **(conf or {})}, **options)
    # Daemons inherit this variable, and containers do not.
    with patch.dict(os.environ, {"_JAVA_OPTIONS": HDP_PROPERTY} if name == "ambari" else {}):
        await sandbox.start()
    try:
        if "mapreduce.jobhistory.done-dir" in SITES[name]:
            async with sandbox.connect(user=sandbox.superuser) as cluster:
                await _install(sandbox, cluster.fs, SITES[name])
        yield sandbox
    finally:
        await sandbox.aclose()


async def _install(sandbox, fs, site):
    history = site["mapreduce.jobhistory.intermediate-done-dir"]
    for folder in (history.rpartition("/")[0], history):
        await fs.mkdir(folder)
        await fs.set_permission(folder, 0o1777)
    await fs.set_permission("/user", 0o755)  # the history server may have made it, for itself
    if "mapreduce.application.framework.path" in site:
        archive = await asyncio.to_thread(_pack, sandbox.hadoop_home)
        await fs.write_bytes(_FRAMEWORK.replace("${hdp.version}", HDP_VERSION), archive)


def _pack(hadoop_home):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=0, dereference=True) as archive:
        for folder in _JARS:
            for jar in (hadoop_home / "share/hadoop" / folder).glob("*.jar"):
                archive.add(jar, f"hadoop/share/hadoop/{folder}/{jar.name}")
    return packed.getvalue()

"""Where the nodes find Hadoop's classes, and the job's."""

import re
from collections.abc import Iterable

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import ConfigurationError

MAPREDUCE_CLASSPATH = "mapreduce.application.classpath"
FRAMEWORK_PATH = "mapreduce.application.framework.path"

_YARN_DEFAULT = [
    "$HADOOP_CONF_DIR",
    *(
        f"$HADOOP_{part.upper()}_HOME/share/hadoop/{part}/{jars}"
        for part in ("common", "hdfs", "yarn")
        for jars in ("*", "lib/*")
    ),
]
# Hadoop's default names only HADOOP_MAPRED_HOME, which a stock NodeManager does not pass on.
_MAPREDUCE_DEFAULT = [
    f"{home}/share/hadoop/mapreduce/{jars}"
    for home in ("$HADOOP_MAPRED_HOME", "$HADOOP_COMMON_HOME")
    for jars in ("*", "lib/*")
]
_VENDOR_STREAMING_JARS = [
    f"{folder}/hadoop-streaming.jar"
    for folder in (
        "$HADOOP_MAPRED_HOME",
        "/usr/lib/hadoop-mapreduce",
        "/usr/bigtop/current/hadoop-mapreduce-client",
        "/opt/cloudera/parcels/CDH/lib/hadoop-mapreduce",
        "/usr/hdp/current/hadoop-mapreduce-client",
    )
]
_APACHE_MAPREDUCE = re.compile(r"(.*/share/hadoop)/mapreduce/\*")


def set_mapreduce_classpath(conf: Configuration, *, find_streaming: bool) -> None:
    """Write out the classpath, from which the ApplicationMaster makes its tasks' too."""
    entries = conf.get_trimmed_strings(MAPREDUCE_CLASSPATH) or _MAPREDUCE_DEFAULT
    if framework := conf.get(FRAMEWORK_PATH, "").strip():
        name = re.split(r"[/#]", framework)[-1]
        if not any(name in entry for entry in entries):
            raise ConfigurationError(
                f"{FRAMEWORK_PATH} is unpacked as {name}, which {MAPREDUCE_CLASSPATH} never "
                "mentions.",
                f"Add its jars there, as in $PWD/{name}/share/hadoop/mapreduce/*.",
            )
        # job.xml leaves the cluster's addresses and security to the nodes' own site files.
        entries = ["$HADOOP_CONF_DIR", *entries]
    if find_streaming:
        # The jar is on no default classpath. Java skips the places that do not exist.
        shares = [match[1] for entry in entries if (match := _APACHE_MAPREDUCE.fullmatch(entry))]
        shares.append("$HADOOP_COMMON_HOME/share/hadoop")
        entries = [*entries, *(f"{share}/tools/lib/*" for share in shares), *_VENDOR_STREAMING_JARS]
    conf[MAPREDUCE_CLASSPATH] = list(dict.fromkeys(entries))


def master_classpaths(conf: Configuration, links: Iterable[str]) -> dict[str, str]:
    """The ApplicationMaster's classpath variables, given the links that are on the classpath."""
    framework = conf.get_trimmed_strings(MAPREDUCE_CLASSPATH)
    if not conf.get(FRAMEWORK_PATH, "").strip():
        framework[:0] = conf.get_trimmed_strings("yarn.application.classpath") or _YARN_DEFAULT
    own = ["job.jar/*", "job.jar/classes/", "job.jar/lib/*", "$PWD/*"]
    own += [f"$PWD/{link}" for link in links if not link.lower().endswith(".jar")]

    if conf.get_bool("mapreduce.job.classloader", False):
        paths = {"CLASSPATH": framework, "APP_CLASSPATH": ["$PWD", *own]}
    elif conf.get_bool("mapreduce.job.user.classpath.first", False):
        paths = {"CLASSPATH": ["$PWD", *own, *framework]}
    else:
        paths = {"CLASSPATH": ["$PWD", *framework, *own]}
    return {name: ":".join(filter(None, entries)) for name, entries in paths.items()}

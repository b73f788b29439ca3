"""What a job asks to have in its tasks' working directory."""

import posixpath
import re
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Self
from urllib.parse import unquote

from aioyarnmr.conf import Configuration
from aioyarnmr.definition import JobDefinition, Location
from aioyarnmr.errors import Advice, JobDefinitionError
from aioyarnmr.runners.output import JOB_ID
from aioyarnmr.submission.classpath import FRAMEWORK_PATH

JOB_JAR = "job.jar"
_UNPACKED = (".jar", ".zip", ".tar", ".tar.gz", ".tgz")
# The NodeManager writes names into a shell script, between double quotes; HDFS takes no colon.
_UNSAFE = re.compile(r'["$`\\/:*\x00-\x1f]|^\.{0,2}$')
_TAKEN = ("job.xml", "jobSubmitDir", "tmp", "container_tokens", "launch_container.sh")


@dataclass(frozen=True)
class CacheItem:
    """A file or an archive, and the name by which tasks find it.

    `source` is on the client's disk, unless it is a URI of the cluster's file system.
    """

    source: str
    link: str
    is_archive: bool = False
    on_classpath: bool = False
    content: bytes | None = field(default=None, repr=False)

    @classmethod
    def parse(
        cls, location: Location, *, is_archive: bool = False, on_classpath: bool = False
    ) -> Self:
        """From `path` or `path#link`. A `Path` object has no fragment."""
        source, link = str(location), ""
        if not isinstance(location, PurePath) and "#" in source.rpartition("/")[2]:
            source, _, link = source.rpartition("#")
        name = posixpath.basename(source.rstrip("/"))
        return cls(source, link or name, is_archive, on_classpath)

    @property
    def is_remote(self) -> bool:
        """Whether it is on the cluster already."""
        return bool(re.match(r"(?!file:)[a-z][a-z0-9+.-]*:/", self.source, re.IGNORECASE))

    @property
    def staged_name(self) -> str:
        """Its file name on the cluster. Nodes unpack by that name's ending, not by the link's."""
        name = posixpath.basename(self.source.rstrip("/"))
        if self.is_remote:
            return name
        ending = next((each for each in _UNPACKED if name.lower().endswith(each)), "")
        return self.link.removesuffix(ending) + ending if self.is_archive else self.link


def take_cache_items(job: JobDefinition, conf: Configuration) -> list[CacheItem]:
    """All that `job` lists, and what `conf` lists under Hadoop's keys, which are removed."""

    def listed(key: str, scheme: str = "") -> list[Location]:
        uris = [unquote(uri) for uri in conf.get_trimmed_strings(key) if uri]
        conf.pop(key, None)
        return [scheme + uri if uri.startswith("/") else uri for uri in uris]

    framework = conf.get(FRAMEWORK_PATH, "").strip()
    files = [*job.files, *listed("tmpfiles"), *listed("mapreduce.job.cache.files", "hdfs://")]
    archives = [
        *job.archives,
        *listed("tmparchives"),
        *listed("mapreduce.job.cache.archives", "hdfs://"),
        *filter(None, ["hdfs://" * framework.startswith("/") + framework]),
    ]
    jars = [*job.libjars, *listed("tmpjars"), *filter(None, [job.streaming_jar])]
    items = [
        *(CacheItem.parse(each) for each in files),
        *(CacheItem.parse(each, is_archive=True) for each in archives),
        *(CacheItem.parse(each, on_classpath=True) for each in jars),
        *(
            CacheItem.parse(each, is_archive=True, on_classpath=True)
            for each in job.classpath_archives
        ),
    ]
    if any(item.link == JOB_JAR for item in items):
        raise JobDefinitionError(f"{JOB_JAR} is Hadoop's name for `jar`.", "Add #another-name.jar.")
    if jar := job.jar or conf.get("mapreduce.job.jar"):
        items.append(CacheItem(str(jar), JOB_JAR))
    for item in items:
        if staged := re.search(rf"/\.staging/({JOB_ID})/", item.source):
            raise JobDefinitionError(
                f"This job is a copy of {staged[1]}, and needs its {item.link}. Hadoop deletes a "
                "job's staged files when that job ends.",
                "Define the job anew, or copy the Job object that submitted it.",
            )
    return items


def check_names(items: list[CacheItem]) -> None:
    """Refuse what Hadoop would rewrite, drop or leave packed, with at most a warning."""
    sources: dict[str, str] = {}
    for item in items:
        if item.is_archive and not item.staged_name.lower().endswith(_UNPACKED):
            raise JobDefinitionError(
                f"YARN would not unpack {item.source}: an archive's name must end in "
                f"{', '.join(_UNPACKED)}.",
                Advice("List it in {files=} to send it as it is."),
            )
        for name in (item.link, item.staged_name):
            if _UNSAFE.search(name) or name in _TAKEN:
                fix = "Add #another-name to it" if name == item.link else "Rename the file"
                raise JobDefinitionError(
                    f"{item.source} cannot be {name!r} in a task's directory: that name is "
                    "Hadoop's own, or holds one of \" $ ` \\ / : *.",
                    f"{fix}.",
                )
        if sources.setdefault(item.link, item.source) != item.source:
            raise JobDefinitionError(
                f"{sources[item.link]} and {item.source} would both be {item.link} in a task's "
                "directory.",
                "Add #another-name to one.",
            )

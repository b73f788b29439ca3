"""The distributed cache as a job's configuration records it, once its files are in place."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote, unquote

from aioyarnmr.conf import Configuration


@dataclass(frozen=True)
class CacheEntry:
    """A file on the cluster's file system, and its name in a task's working directory.

    An entry with no `link` is a folder whose every file is linked.
    """

    uri: str
    link: str
    size: int
    timestamp: int
    is_archive: bool = False
    is_public: bool = False


def encode_uri(uri: str) -> str:
    """A URI as Java's `URI` takes it, from one as Hadoop's `Path` prints it."""
    return quote(uri, safe="/:")


def write_cache(conf: Configuration, entries: Sequence[CacheEntry]) -> None:
    """Record `entries` in Hadoop's parallel lists, from which tasks' resources are made."""
    for kind, is_archive in (("files", False), ("archives", True)):
        key = f"mapreduce.job.cache.{kind}"
        if chosen := [entry for entry in entries if entry.is_archive is is_archive]:
            conf[key] = [
                encode_uri(entry.uri) + (f"#{quote(entry.link)}" if entry.link else "/*")
                for entry in chosen
            ]
            conf[f"{key}.filesizes"] = [entry.size for entry in chosen]
            conf[f"{key}.timestamps"] = [entry.timestamp for entry in chosen]
            conf[f"{key}.visibilities"] = [entry.is_public for entry in chosen]


def read_cache(conf: Configuration) -> list[CacheEntry]:
    """The entries that `write_cache` recorded."""
    entries = []
    for kind in ("archives", "files"):
        parts = ("", ".filesizes", ".timestamps", ".visibilities")
        columns = [conf.get_strings(f"mapreduce.job.cache.{kind}{part}") for part in parts]
        for text, size, timestamp, public in zip(*columns, strict=True):
            uri, _, link = text.removesuffix("/*").partition("#")
            entries.append(
                CacheEntry(
                    unquote(uri),
                    unquote(link),
                    int(size),
                    int(timestamp),
                    is_archive=kind == "archives",
                    is_public=public == "true",
                )
            )
    return entries


def classpath_links(conf: Configuration, entries: Iterable[CacheEntry]) -> list[str]:
    """The names in the working directory of the entries that are on the classpath."""
    paths = [
        path
        for kind in ("files", "archives")
        for path in conf.get_strings(f"mapreduce.job.classpath.{kind}")
    ]
    links = {"/" + entry.uri.split("/", 3)[3]: entry.link for entry in entries}
    return [links.get(path) or posixpath.basename(path) for path in paths]

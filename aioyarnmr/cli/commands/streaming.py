"""`streaming`: the flags of `mapred streaming`, read as Java reads them."""

import os
import re
import zipfile
from argparse import Namespace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import anyio

from aioyarnmr.cli.commands.following import follow, job_settings, start
from aioyarnmr.cli.output import say
from aioyarnmr.client.cluster import Cluster
from aioyarnmr.client.job import Job
from aioyarnmr.conf import Configuration, is_sensitive
from aioyarnmr.models.roles import Command, JavaClass
from aioyarnmr.submission.cache_items import CacheItem

_MAPRED = "org.apache.hadoop.mapred"
_AGGREGATOR = f"{_MAPRED}.lib.aggregate.ValueAggregator"
# Streaming splits at spaces and at every quote, and knows no escapes.
_WORD = re.compile(r"""'([^']*)'?|"([^"]*)"?|([^ '"]+)""")
_CLASS_NAME = re.compile(r"([a-z_]\w*\.)+[A-Z][\w$]*")
_INPUT = re.compile(r"(?:\{[^}]*}|[^,])+")


async def streaming(cluster: Cluster, args: Namespace) -> int:
    settings = await job_settings(args)
    job = Job(cluster, **await anyio.to_thread.run_sync(_define, args, settings))
    await start(job, args)
    if args.verbose:
        for key in sorted(job.conf):
            say(f"{key}={'******' if is_sensitive(key) else job.conf.get_raw(key)}")
    return 0 if args.background else await follow(job, args)


def _define(args: Namespace, settings: dict[str, Any]) -> dict[str, Any]:
    conf: Configuration = settings["conf"]
    conf.update({"mapred.mapper.new-api": False, "mapred.reducer.new-api": False})
    if args.io:
        for key in ("map.input", "map.output", "reduce.input", "reduce.output"):
            conf[f"stream.{key}"] = args.io
    # The generic options are URIs, and -file is a path.
    files: list[str | Path] = [
        *map(unquote, args.files),
        *_on_cluster(args.cache_files),
        *map(Path, args.file),
    ]
    return {
        **settings,
        "inputs": [path for listed in args.input for path in _INPUT.findall(listed)],
        "output": args.output,
        "files": files,
        "archives": [*map(unquote, args.archives), *_on_cluster(args.cache_archives)],
        "env": dict(args.cmdenv),
        "partitioner_class": args.partitioner,
        "input_format_class": _input_format(args, conf),
        "output_format_class": _output_format(args, conf),
        **_roles(args, conf, {CacheItem.parse(file).link for file in files}),
    }


def _roles(args: Namespace, conf: Configuration, shipped: set[str]) -> dict[str, Any]:
    if args.reduces is not None:
        conf["mapreduce.job.reduces"] = args.reduces
    texts = {"mapper": args.mapper, "combiner": args.combiner, "reducer": args.reducer}
    if args.reducer == "NONE":
        conf["mapreduce.job.reduces"], texts["reducer"] = 0, None
    elif args.reducer and conf.get_int("mapreduce.job.reduces", 1) == 0:
        say("The job has no reduce tasks, so its -reducer does not run.")
        texts["reducer"] = None
    elif args.reducer and args.reducer.lower() == "aggregate":
        texts |= {"combiner": f"{_AGGREGATOR}Combiner", "reducer": f"{_AGGREGATOR}Reducer"}
    return {name: _role(text, args, shipped) for name, text in texts.items() if text is not None}


def _role(text: str, args: Namespace, shipped: set[str]) -> Command | JavaClass:
    """Java tries to load `text` as a class. Here its form and the local jars must tell."""
    if text not in shipped and (_CLASS_NAME.fullmatch(text) or _is_in_jars(text, args.libjars)):
        return JavaClass(text, api="old")
    words = [word for parts in _WORD.findall(text) if (word := "".join(parts))]
    if words and os.path.realpath(words[0]) in map(os.path.realpath, args.file):
        words[0] = Path(words[0]).name
    return Command(words)


def _is_in_jars(name: str, jars: list[str]) -> bool:
    for jar in filter(zipfile.is_zipfile, jars):
        with zipfile.ZipFile(jar) as archive:
            if f"{name.replace('.', '/')}.class" in archive.namelist():
                return True
    return False


def _on_cluster(locations: list[str]) -> list[str]:
    return ["hdfs://" * each.startswith("/") + unquote(each) for each in locations]


def _input_format(args: Namespace, conf: Configuration) -> str | None:
    if not args.inputreader:
        return args.inputformat or None
    reader, *options = args.inputreader.split(",")
    conf["stream.recordreader.class"] = (
        "org.apache.hadoop.streaming." * ("." not in reader) + reader
    )
    for name, _, value in (option.partition("=") for option in options):
        conf[f"stream.recordreader.{name}"] = value
    return args.inputformat or "StreamInputFormat"


def _output_format(args: Namespace, conf: Configuration) -> str | None:
    if not args.lazy_output:
        return args.outputformat or None
    real = args.outputformat or "TextOutputFormat"
    conf["mapreduce.output.lazyoutputformat.outputformat"] = (
        f"{_MAPRED}." * ("." not in real) + real
    )
    return f"{_MAPRED}.lib.LazyOutputFormat"

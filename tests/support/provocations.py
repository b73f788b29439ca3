"""Jobs that fail, one for each cause that a diagnosis names."""

from aioyarnmr import Command, JavaClass
from tests.support.jobs import java_word_count

UBER = {"mapreduce.job.ubertask.enable": True, "mapreduce.am.max-attempts": 1}
MODES = ("uber", "container")
CRLF_SCRIPT = b"#!/usr/bin/env bash\r\nwc -l\r\n"
IMPATIENT = {
    "mapreduce.task.timeout": 3000,
    "mapreduce.task.timeout.check-interval-ms": 500,
    "mapreduce.task.progress-report.interval": 500,
}


def divide(line):
    yield line, len(line) // line.count("be")


def first(key, values):
    yield key, next(iter(values))


def hoard(line):
    import time

    held = b"x" * (1100 << 20)
    time.sleep(300)  # YARN looks at a container's memory only every few seconds
    yield line, len(held)


def provocations(sandbox, crlf_script):
    in_both_modes = {
        "python": {"mapper": divide, "reducer": first, "num_reduce_tasks": 1},
        "java": {
            **java_word_count(sandbox),
            "output_key_class": "LongWritable",
            "reducer": None,
            "combiner": None,
            "num_reduce_tasks": 1,
        },
        "command": {"mapper": Command(r"printf 'first\n\033]0;title\007last words\n' >&2; exit 3")},
        "memory": {"mapper": hoard, "map_memory_mb": 1024, "am_memory_mb": 1024},
        "timeout": {"mapper": Command("sleep 300"), "conf": IMPATIENT},
        "class": {"mapper": JavaClass("org.example.Absent")},
        "interpreter": {"mapper": divide, "python": "/nowhere/python"},
    }
    cases = {}
    for name, settings in in_both_modes.items():
        cases[name, "uber"] = {**settings, "conf": {**settings.get("conf", {}), **UBER}}
        cases[name, "container"] = {**settings, "max_map_attempts": 1}
    return cases | {
        ("crlf", "uber"): {"mapper": Command("count.sh"), "files": [crlf_script], "conf": UBER},
        ("streaming", "uber"): {"streaming_jar": sandbox.examples_jar},
        ("master", "none"): {"conf": {"mapreduce.application.classpath": "/nowhere/*"}},
    }

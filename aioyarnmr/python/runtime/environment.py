"""The job's configuration, as Streaming puts it in a task's environment."""

from __future__ import annotations

import os


def configured(key: str) -> str | None:
    return os.environ.get(key.replace(".", "_"))


def input_file() -> str | None:
    # Of a split that combines files, Hadoop names only the first.
    combined = "Combine" in (configured("mapred.input.format.class") or "")
    return None if combined else configured("mapreduce.map.input.file")


def attempt_id() -> str | None:
    return configured("mapreduce.task.attempt.id")

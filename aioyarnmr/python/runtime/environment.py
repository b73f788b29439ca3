"""The job's configuration, as Streaming puts it in a task's environment."""

from __future__ import annotations

import os

INPUT_FILE = "mapreduce.map.input.file"
ATTEMPT_ID = "mapreduce.task.attempt.id"


def configured(key: str) -> str | None:
    return os.environ.get(key.replace(".", "_"))

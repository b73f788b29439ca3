"""A task's environment variables: as on YARN, few of the client's and all of its settings."""

import os
import re
from collections.abc import Mapping
from string import Template

from aioyarnmr.conf import Configuration
from aioyarnmr.conf.deprecated import RENAMED

# What a node's own set-up would give, and what this interpreter may need to start.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LOGNAME|LANG|LC_\w+|TZ|JAVA_HOME|PYTHON(PATH|HOME|USERBASE)|(DY)?LD_LIBRARY_PATH"
)
_ASSIGNMENT = re.compile(r"(?:^|,)\s*([A-Za-z_]\w*)\s*=([^,]*)", re.ASCII)


class Environment:
    """The variables of one phase's tasks, laid over each other in Hadoop's order."""

    def __init__(self, conf: Configuration, phase: str) -> None:
        allowed = conf.get_trimmed_strings("yarn.nodemanager.env-whitelist")
        limit = conf.get_int("stream.jobconf.truncate.limit", -1)
        self._longest = limit if limit >= 0 else None
        self._shared = {
            name: value
            for name, value in os.environ.items()
            if name in allowed or _INHERITED.fullmatch(name)
        }
        key = f"mapreduce.{phase}.env"
        key = key if key in conf else "mapred.child.env"
        stated = dict(_ASSIGNMENT.findall(conf.get(key, "")))
        for prefix in (f"{key}.", f"mapreduce.{phase}.env."):
            stated |= {k.removeprefix(prefix): conf[k] for k in conf if k.startswith(prefix)}
        for name, value in stated.items():
            self._shared[name] = Template(value).safe_substitute(self._shared)
        self._shared |= self._variables(conf)
        added = (item.partition("=") for item in conf.get("stream.addenvironment", "").split(" "))
        self._added = {name: value for name, equals, value in added if name and equals}

    def of_attempt(self, settings: Mapping[str, str], folder: str) -> dict[str, str]:
        """With an attempt's own settings, for a command that runs in `folder`."""
        old = {name: settings[key] for name, key in RENAMED.items() if key in settings}
        places = {"PWD": folder, "TMPDIR": f"{folder}/tmp"}
        return self._shared | self._variables({**settings, **old}) | places | self._added

    def _variables(self, settings: Mapping[str, str]) -> dict[str, str]:
        return {
            re.sub("[^0-9A-Za-z]", "_", key): value[: self._longest]
            for key, value in settings.items()
        }

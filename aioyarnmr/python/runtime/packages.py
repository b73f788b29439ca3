"""Makes the job's `requirements` importable, once it is sure that they suit this node."""

from __future__ import annotations

import os
import platform
import site
import sys
from pathlib import Path
from typing import NamedTuple

from .failures import TaskError, this_python
from .spec import configured

# The job's settings that say where its packages are, and what they were chosen for.
FOLDER_KEY = "aioyarnmr.packages.folder"
PLATFORM_KEY = "aioyarnmr.packages.platform"


class Platform(NamedTuple):
    """All that decides which wheels a Python can load."""

    python: str
    machine: str
    system: str
    """`glibc` or `musl` on Linux, and otherwise as in `sys.platform`."""
    glibc: int
    """The minor version, or 0."""

    @classmethod
    def here(cls) -> Platform:
        system, version = sys.platform, "0"
        if system == "linux":
            system, version = platform.libc_ver()
        minor = int(version.split(".")[1]) if system == "glibc" else 0
        return cls("{}.{}".format(*sys.version_info), platform.machine(), system or "musl", minor)

    @classmethod
    def parse(cls, name: str) -> Platform:
        python, machine, system, glibc = name.split("-")
        return cls(python, machine, system, int(glibc))

    @property
    def name(self) -> str:
        """Such as `3.9-x86_64-glibc-28`."""
        return "-".join(map(str, self))

    def __str__(self) -> str:
        system = f"glibc 2.{self.glibc}" if self.glibc else self.system
        return f"Python {self.python} on {self.machine} with {system}"


def report_platform(line: str) -> list[tuple[str, None]]:
    """The mapper of the job by which the client learns what the nodes have."""
    return [(Platform.here().name, None)]


def add_packages() -> None:
    """Put the job's packages, if it has any, ahead of the node's own."""
    folder, name = configured(FOLDER_KEY), configured(PLATFORM_KEY)
    if not (folder and name):
        return
    wanted, here = Platform.parse(name), Platform.here()
    if here[:3] != wanted[:3] or here.glibc < wanted.glibc:
        raise TaskError(
            f"The job's packages are for {wanted}, but the task found {here}: {this_python()}.",
            "interpreter",
            "Submit the job again, and the nodes are asked anew. If they differ from each other, "
            "name an interpreter that all have in {python=}.",
        )
    folder = str(Path(folder).resolve())  # the link goes with the task; cached bytecode stays
    sys.path.insert(1, folder)
    site.addsitedir(folder)  # for its .pth files
    inherited = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = f"{folder}:{inherited}" if inherited else folder  # for children

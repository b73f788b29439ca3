"""The settings of a `hadoop jar` driver that runs on the cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from pydantic import InstanceOf, PositiveInt

from aioyarnmr.models.definition import Filled, JobDefinition

LAUNCHER_TAG = "aioyarnmr-launcher"


def child_tag(launcher_id: str) -> str:
    """The tag of the jobs that a launcher's driver submits."""
    return f"aioyarnmr-child-of-{launcher_id}"


@dataclass(kw_only=True, eq=False, repr=False)
class JarDefinition(JobDefinition):
    """`conf`, `files`, `archives` and `libjars` reach the driver as generic options would."""

    main_class: Filled | None = None
    """The class to run. By default the one in the jar's manifest, else the first of `args`."""

    args: Sequence[str | InstanceOf[PurePath]] = ()
    """The driver's arguments."""

    driver_memory_mb: PositiveInt = 1024
    """The driver's heap. Its container is 1024 MB larger."""

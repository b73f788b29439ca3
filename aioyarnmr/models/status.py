"""How a job is doing."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum

from aioyarnmr.errors import JobDefinitionError
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.markup import status_html


class JobState(StrEnum):
    """Whether a `Job` can still be changed, or has been submitted."""

    DEFINE = "DEFINE"
    RUNNING = "RUNNING"


class RunState(StrEnum):
    """Where a submitted job is in its life: Java's `JobStatus.State`."""

    PREP = "PREP"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    KILLED = "KILLED"


class JobPriority(IntEnum):
    """Java's names for YARN's priorities. Any other integer is a priority too."""

    DEFAULT = 0
    VERY_LOW = 1
    LOW = 2
    NORMAL = 3
    HIGH = 4
    VERY_HIGH = 5


def to_priority(value: int | str) -> int:
    """A priority's name, in any case, or its number, as a `JobPriority` where there is one."""
    try:
        number = JobPriority.__members__.get(str(value).strip().upper(), value)
        return {priority.value: priority for priority in JobPriority}.get(int(number), int(number))
    except ValueError:
        names = ", ".join(JobPriority.__members__)
        raise JobDefinitionError(f"A priority is an integer or {names}; not {value!r}.") from None


@dataclass(frozen=True, kw_only=True)
class JobStatus:
    """A job at one moment.

    Attributes:
        id: The job's id.
        state: Where it is in its life.
        name: Its name.
        user: Who submitted it.
        queue: The queue that it is in.
        priority: A `JobPriority`, or another integer.
        map_progress: From 0 to 1.
        reduce_progress: From 0 to 1.
        start_time: When it was submitted.
        finish_time: When it ended, if it has.
        tracking_url: Its page in a browser, or `""`.
        scheduling_info: Why it is still waiting, in the scheduler's words.
        failure_info: Hadoop's own words on why it failed or was killed.
        is_uber: Whether its tasks run inside the ApplicationMaster.
        is_retired: Whether the ResourceManager has forgotten it.
        tags: Its tags, which YARN writes in lower case.
    """

    id: JobID
    state: RunState
    name: str = ""
    user: str = ""
    queue: str = ""
    priority: int = JobPriority.DEFAULT
    map_progress: float = 0.0
    reduce_progress: float = 0.0
    start_time: datetime | None = None
    finish_time: datetime | None = None
    tracking_url: str = ""
    scheduling_info: str = ""
    failure_info: str = ""
    is_uber: bool = False
    is_retired: bool = False
    tags: tuple[str, ...] = ()

    @property
    def is_complete(self) -> bool:
        """Whether the job has ended, in any way."""
        return self.state not in (RunState.PREP, RunState.RUNNING)

    @property
    def is_successful(self) -> bool:
        """Whether the job has ended well."""
        return self.state is RunState.SUCCEEDED

    @property
    def setup_progress(self) -> float:
        """0 until the job runs, then 1."""
        return float(self.state is not RunState.PREP)

    @property
    def cleanup_progress(self) -> float:
        """0 until the job ends, then 1."""
        return float(self.is_complete)

    def _repr_html_(self) -> str:
        return status_html(self)

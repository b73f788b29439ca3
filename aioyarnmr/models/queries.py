"""What is asked of a runner about its jobs, and the answers that are not a status."""

from dataclasses import dataclass
from datetime import datetime

from aioyarnmr.models.status import JobStatus, RunState


@dataclass(frozen=True, kw_only=True)
class JobFilter:
    """Which jobs to list. `Cluster.get_all_jobs` documents each field."""

    states: tuple[RunState, ...] = ()
    user: str | None = None
    queue: str | None = None
    name: str | None = None
    tags: tuple[str, ...] = ()
    started_after: datetime | None = None
    started_before: datetime | None = None

    def accepts(self, job: JobStatus) -> bool:
        """Whether a job passes every filter."""
        started = job.start_time.timestamp() if job.start_time else None
        return (
            (not self.states or job.state in self.states)
            and self.user in (None, job.user)
            and self.name in (None, job.name)
            and (not self.queue or is_same_queue(self.queue, job.queue))
            and (not self.tags or bool(_lower(self.tags) & _lower(job.tags)))
            and not (started and self.started_after and started < self.started_after.timestamp())
            and not (started and self.started_before and started > self.started_before.timestamp())
        )


@dataclass(frozen=True, kw_only=True)
class JobDetails:
    """What a runner knows of a job besides its status, and finds out only when asked.

    A runner that can count the `ended_attempts` cheaply is spared a look at each running task.
    """

    is_uber: bool = False
    map_progress: float = 0.0
    reduce_progress: float = 0.0
    history_url: str = ""
    ended_attempts: int | None = None
    failed_attempts: int | None = None


def is_same_queue(one: str, other: str) -> bool:
    """Hadoop names a queue now by its whole path, now by the last part of it."""
    return f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")


def _lower(tags: tuple[str, ...]) -> set[str]:
    return {tag.lower() for tag in tags}

"""`Job`: a definition that can be submitted, waited for and read."""

import asyncio
import dataclasses
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from aioyarnmr.client.display.job_monitor import JobMonitor, task_filter
from aioyarnmr.client.monitoring import JobMonitoring
from aioyarnmr.client.results import read_pairs
from aioyarnmr.client.tracker import TrackedJob
from aioyarnmr.client.watching import progress_interval
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobStateError
from aioyarnmr.models.definition import JobDefinition
from aioyarnmr.models.setting import Setting
from aioyarnmr.models.status import JobStatus

if TYPE_CHECKING:
    from aioyarnmr.client.cluster import Cluster


@dataclass(eq=False, repr=False)
class Job(JobDefinition, JobMonitoring):
    """A MapReduce job. Its settings are those of `JobDefinition`, its queries `JobHandle`'s."""

    cluster: "Cluster | None" = None
    """Where it runs. With none, it connects at submit, from `conf` and the environment, and owns
    that connection: close it with `async with` or `aclose()`."""

    def __post_init__(self) -> None:
        self._submitting = asyncio.Lock()
        self._owns_cluster = False
        self._defined_conf: Configuration | None = None

    async def submit(self) -> None:
        """Submit the job, and return once it has been accepted.

        If this fails or is cancelled, nothing is left on the cluster and the job can be changed
        and submitted again.
        """
        if not await self._submit_if_need_be():
            raise JobStateError(f"{self.id} has been submitted. To run it again, use job.copy().")

    async def wait_for_completion(self, verbose: bool = False) -> bool:
        """Submit if need be, wait for the end, and return whether the job succeeded.

        Cancelling the wait leaves the job running. With `verbose`, progress is shown.
        """
        await self._submit_if_need_be()
        return (await self._wait(verbose, explains=True)).is_successful

    async def run(self, verbose: bool = False) -> JobStatus:
        """Submit and wait, owning the job: cancelling this kills it.

        A job that was submitted before this call, or that has an idempotency key, is not killed.

        Raises:
            JobFailedError: The job failed; the error says why.
            JobKilledError: Somebody killed it.
        """
        is_ours = await self._submit_if_need_be() and not self.idempotency_key
        async with self._submitted.tracker.rollbacks.on_failure(
            f"kill {self.id}", self.kill_job, asyncio.CancelledError if is_ours else ()
        ):
            await self._wait(verbose, explains=False)
        return await self._successful_status()

    async def results(self) -> AsyncIterator[tuple[Any, Any]]:
        """Stream the output's pairs, file by file.

        Python jobs give back what they yielded; other jobs give strings, split at the first tab.

        Raises:
            JobStateError: The job has not ended.
            JobFailedError: It did not succeed.
        """
        await self._successful_status()
        conf = await self._submitted.get_conf()
        async with aclosing(read_pairs(self._connection().fs, conf)) as batches:
            async for batch in batches:
                for pair in batch:
                    yield pair

    def copy(self, **changes: Any) -> Self:
        """A job that is defined as this one was, but for `changes`, and is not yet submitted."""
        settings = {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if not isinstance(field.default, Setting)
        }
        conf = Configuration(self.conf if self._defined_conf is None else self._defined_conf)
        conf.update(changes.pop("conf", {}))
        cluster = None if self._owns_cluster else self.cluster
        return type(self)(**{**settings, "cluster": cluster, "conf": conf, **changes})

    async def aclose(self) -> None:
        """Close the connection, if the job made its own. The job runs on."""
        if self._owns_cluster:
            await self._connection().aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        state = f"{self.id} {self._tracked.status.state}" if self._tracked else self.state
        return f"<{type(self).__name__} {self.name!r} {state}>"

    def _repr_html_(self) -> str | None:
        return self._tracked.status._repr_html_() if self._tracked else None

    @classmethod
    def _attach(cls, cluster: "Cluster", tracked: TrackedJob) -> Self:
        """A handle on a job that exists."""
        job = cls(cluster)
        job._become(tracked)
        return job

    async def _submit_if_need_be(self) -> bool:
        """Whether this call submitted the job."""
        async with self._submitting:
            if self._tracked:
                return False
            defined, cluster = self.conf.copy(), self._connection()
            for check in task_filter, progress_interval:  # before there is a job to leave running
                check(defined)
            self._lock()
            try:
                cluster._connections.check_open()
                tracked = await (await cluster._backend.tracker()).submit(self)
            finally:
                self._locked = False
                self.conf = defined
            self._defined_conf = defined
            self._become(tracked)
            return True

    async def _wait(self, verbose: bool, *, explains: bool) -> JobStatus:
        if verbose:
            return await JobMonitor(self, explains=explains).run()
        return await self._submitted.wait()

    def _become(self, tracked: TrackedJob) -> None:
        self._tracked = tracked
        self.conf = tracked.conf or {"mapreduce.job.name": tracked.status.name}
        self._lock()

    def _lock(self) -> None:
        self.conf.freeze()
        self._locked = True

    def _connection(self) -> "Cluster":
        if self.cluster is None:
            from aioyarnmr.client.cluster import Cluster

            self.cluster, self._owns_cluster = Cluster(conf=self.conf), True
        return self.cluster

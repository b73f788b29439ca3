"""What a submit puts on the cluster, and how it is cleared away."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.status import RunState
from aioyarnmr.submission.output import OutputClaim

# The key in job.xml that lets a sweep clear up after a client that was killed.
STAGED_JOB = "aioyarnmr.staged"


@dataclass
class StagedJob:
    """A job's staging folder and its claim on its output.

    Attributes:
        ledger: The folder of its idempotency key, if it has one.
    """

    job_id: JobID
    folder: str
    claim: OutputClaim | None = None
    ledger: str | None = None

    @property
    def job_xml(self) -> str:
        """The path of the job's configuration."""
        return f"{self.folder}/job.xml"

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read what `to_json` wrote."""
        fields = json.loads(text)
        job_id, claim = JobID(fields["job_id"]), fields["claim"]
        claim = claim and OutputClaim(**{**claim, "job_id": job_id})
        return cls(job_id, fields["folder"], claim, fields["ledger"])

    def to_json(self, **more: Any) -> str:
        """This job as text in which Hadoop finds nothing to expand."""
        return json.dumps({**asdict(self), **more}).replace("$", r"\u0024")

    async def settle(self, fs: FileSystem, *, succeeded: bool) -> None:
        """Clear up after a job that has ended, or never began. It is safe to repeat."""
        if self.ledger:
            # First, since clearing up removes the other evidence of how it ended.
            outcome = RunState.SUCCEEDED if succeeded else RunState.FAILED
            await fs.mkdir(f"{self.ledger}/{self.job_id}.{outcome}")
        if self.claim:
            await (self.claim.keep if succeeded else self.claim.release)(fs)
        if not succeeded:
            await fs.delete(self.folder, recursive=True, missing_ok=True)

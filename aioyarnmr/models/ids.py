"""The id of a job, which is also that of its application."""

import re

from aioyarnmr.errors import JobNotFoundError


class JobID(str):
    """A job's id, `job_<timestamp>_<number>`. It can be made from an application's id too."""

    __slots__ = ()

    def __new__(cls, text: str) -> "JobID":
        match = re.fullmatch(r"(?:job|application)_((?:local)?\d+)_(\d+)", text.strip(), re.ASCII)
        if not match:
            raise JobNotFoundError(
                f"{text!r} is not a job id. One looks like job_1700000000000_0001 "
                "or application_1700000000000_0001."
            )
        return super().__new__(cls, f"job_{match[1]}_{int(match[2]):04}")

    @property
    def application_id(self) -> str:
        """The id that YARN knows the job by."""
        return "application" + self.removeprefix("job")

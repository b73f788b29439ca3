"""Why a job failed."""

from dataclasses import dataclass
from enum import StrEnum

from aioyarnmr.models.ids import TaskAttemptID
from aioyarnmr.models.markup import diagnosis_html
from aioyarnmr.models.text import printable


class Cause(StrEnum):
    """The kinds of failure that are told apart."""

    PYTHON_EXCEPTION = "PYTHON_EXCEPTION"
    PYTHON_IMPORT = "PYTHON_IMPORT"
    INTERPRETER = "INTERPRETER"
    JAVA_EXCEPTION = "JAVA_EXCEPTION"
    COMMAND_FAILED = "COMMAND_FAILED"
    COMMAND_NOT_FOUND = "COMMAND_NOT_FOUND"
    CRLF_SCRIPT = "CRLF_SCRIPT"
    MEMORY_LIMIT = "MEMORY_LIMIT"
    JAVA_HEAP = "JAVA_HEAP"
    TIMEOUT = "TIMEOUT"
    MISSING_CLASS = "MISSING_CLASS"
    MISSING_STREAMING_JAR = "MISSING_STREAMING_JAR"
    MISSING_AM_CLASS = "MISSING_AM_CLASS"
    TOKEN = "TOKEN"
    REJECTED = "REJECTED"
    LIFETIME = "LIFETIME"
    KILLED = "KILLED"
    UNKNOWN = "UNKNOWN"


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """The likeliest cause of a job's failure. `str()` gives all of it, safe for a terminal.

    Attributes:
        cause: Its kind.
        summary: What went wrong, in a line or two.
        advice: What mends it, or `""` if that is for the job's own code to say.
        details: The evidence: a traceback, a Java stack, or the last lines of stderr.
        attempt: The attempt that failed, if one did.
        input_file: The file that it was reading, if that is known.
        exit_code: The exit code of its command or container, if that is known.
    """

    cause: Cause
    summary: str
    advice: str = ""
    details: str = ""
    attempt: TaskAttemptID | None = None
    input_file: str | None = None
    exit_code: int | None = None

    def _repr_html_(self) -> str:
        return diagnosis_html(self)

    def __str__(self) -> str:
        reading = f", reading {self.input_file}" if self.input_file else ""
        where = f"In {self.attempt}{reading}" if self.attempt else ""
        parts = (self.summary, where, self.details.strip("\n"), self.advice)
        return printable("\n".join(part for part in parts if part))

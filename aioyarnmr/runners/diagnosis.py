"""The diagnoses that both runners give, each from facts that the runner has established."""

import json
import re
from dataclasses import replace

from aioyarnmr.errors import Advice
from aioyarnmr.models.diagnosis import Cause, Diagnosis
from aioyarnmr.models.ids import TaskAttemptID
from aioyarnmr.python.runtime.failures import FAILURE_PREFIX, READING_PREFIX

LOG_BYTES = 128 * 1024
SHOWN_LINES = 20
LONGEST_LINE = 500
_PYTHON_CAUSES = {"import": Cause.PYTHON_IMPORT, "interpreter": Cause.INTERPRETER}
# What the JVM itself writes to stderr, which in uber mode is the task's too.
_JVM_CHATTER = re.compile(
    r"log4j:WARN |SLF4J[:(]|(?:NOTE: )?Picked up \w+_OPTIONS"
    r"|\w{3} \d\d?, \d{4} [\d:]+\s[AP]M (?:com\.sun|com\.google|org\.glassfish|javax?)\."
    r"|(?:INFO|WARNING): .*(?:org\.apache\.hadoop|[Jj]ersey|reflective access|illegal.access|WADL)"
)

_CRLF_SIGNS = re.compile(
    r"(?:\\r['\u2019]|\^M|\r): (?:bad interp|No such file|command not|not found)"
)

OUT_OF_TIME = Diagnosis(
    cause=Cause.LIFETIME,
    summary="The job's lifetime ran out.",
    advice=Advice("Raise {lifetime=}, or the queue's maximum-application-lifetime."),
)


def memory_setting(attempt_id: TaskAttemptID | None, *, is_uber: bool = False) -> Advice:
    """The setting that gives an attempt, or else the ApplicationMaster, more memory."""
    if attempt_id is None or is_uber:
        return Advice(
            "{am_memory_mb=}, whose container a small job's tasks share ({map_memory_mb=} or "
            "{reduce_memory_mb=} gives them their own, unless uber mode was asked for)"
        )
    return Advice("{map_memory_mb=}" if "_m_" in attempt_id else "{reduce_memory_mb=}")


def killed_by_signal(memory: Advice) -> Diagnosis:
    """A process ended with SIGKILL, which nobody is known to have sent."""
    return Diagnosis(
        cause=Cause.MEMORY_LIMIT,
        summary="The process was killed (SIGKILL), most likely for want of memory.",
        advice=Advice("Raise {}, or hold less in memory at once.", memory),
        exit_code=137,
    )


def timed_out(seconds: float, stderr: str) -> Diagnosis:
    """An attempt showed no sign of life."""
    return Diagnosis(
        cause=Cause.TIMEOUT,
        summary=f"The task read nothing, wrote nothing and reported nothing for {seconds:g} s.",
        details=last_words(stderr),
        advice=Advice(
            "Raise mapreduce.task.timeout (milliseconds) with {conf=}, or have the task update a "
            "counter or its status as it works."
        ),
    )


def python_failure(attempt_id: TaskAttemptID, stderr: str, memory: Advice) -> Diagnosis | None:
    """What the Python runtime reported on an attempt's stderr, if it reported anything."""
    for line in reversed(stderr.split("\n")):
        try:
            report = json.loads(line.partition(FAILURE_PREFIX)[2])
            kind, message, traceback = (
                str(report[key]) for key in ("kind", "message", "traceback")
            )
            advice = Advice(*map(str, report.get("advice") or ()))
        except (ValueError, KeyError, TypeError, RecursionError):
            continue
        if report.get("attempt") not in (attempt_id, "", None):  # uber tasks share one stderr
            continue
        cause = _PYTHON_CAUSES.get(kind, Cause.PYTHON_EXCEPTION)
        if message.startswith("MemoryError"):
            cause, advice = Cause.MEMORY_LIMIT, Advice("Raise {}.", memory)
        details = traceback or last_words(stderr.replace(message, ""))
        return Diagnosis(
            cause=cause,
            summary=message,
            # What the runtime itself refuses has no frames of the user's to show.
            details="" if details.strip() == f"TaskError: {message}" else details,
            advice=advice,
            input_file=str(report.get("input_file") or "") or None,
            place=str(report.get("place") or "") or None,
        )
    return None


def command_failed(code: int, stderr: str) -> Diagnosis:
    """A mapper, combiner or reducer exited with `code`."""
    details = last_words(stderr)
    diagnosis = Diagnosis(cause=Cause.COMMAND_FAILED, summary=f"The command exited with {code}.")
    crlf = Advice("Save the script with Unix line ends (dos2unix), and send that in {files=}.")
    if _CRLF_SIGNS.search(details):
        summary = "The script has Windows (CRLF) line ends."
        diagnosis = Diagnosis(cause=Cause.CRLF_SCRIPT, summary=summary, advice=crlf)
    elif "cannot execute: required file not found" in details:  # all that bash 5.2 says of either
        summary = (
            "The script's #! line names no program that the node has. Most often that is because "
            "it has Windows (CRLF) line ends."
        )
        diagnosis = Diagnosis(cause=Cause.CRLF_SCRIPT, summary=summary, advice=crlf)
    elif code in (126, 127):
        diagnosis = not_found(f"The command exited with {code}: a program could not be run.")
    elif missing := re.search(r"ModuleNotFoundError: No module named '(\w+)'\s*$", details):
        # A script is a link in the task's folder, and Python looks beside the file that it names.
        advice = Advice(
            "If {}.py is among the job's files, add PYTHONPATH=. to {env=}. Otherwise send it "
            "too, or install it on the nodes.",
            missing[1],
        )
        diagnosis = replace(diagnosis, advice=advice)
    return replace(diagnosis, details=details, exit_code=code)


def not_found(summary: str) -> Diagnosis:
    """A task's program is not on the node."""
    advice = Advice("Send the program in {files=} or {archives=}, or install it on the nodes.")
    return Diagnosis(cause=Cause.COMMAND_NOT_FOUND, summary=summary, advice=advice)


def last_input(stderr: str) -> str | None:
    """The file that a Python task had come to when Hadoop ended its combined input."""
    _, is_named, rest = stderr.rpartition(READING_PREFIX)
    return rest.partition("\n")[0] if is_named else None


def last_words(stderr: str) -> str:
    """The last lines that a task itself wrote."""
    lines = [
        line
        for line in stderr.split("\n")
        if line.strip()
        and not _JVM_CHATTER.match(line[:LONGEST_LINE])
        and FAILURE_PREFIX not in line
        and READING_PREFIX not in line
    ]
    return first_lines("\n".join(lines[-SHOWN_LINES:]))


def first_lines(text: str, lines: int = SHOWN_LINES) -> str:
    """The start of a text, with long lines cut."""
    return "\n".join(line[:LONGEST_LINE] for line in text.strip("\n").split("\n")[:lines])

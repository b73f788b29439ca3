"""From what a failed job left behind to the likeliest cause. It asks nothing of any server."""

import json
import re
from dataclasses import dataclass, replace

from aioyarnmr.models.diagnosis import Cause, Diagnosis
from aioyarnmr.models.ids import TaskAttemptID
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.models.tasks import TaskAttempt
from aioyarnmr.python.runtime.failures import FAILURE_PREFIX
from aioyarnmr.yarn.rejections import rejection_advice, token_advice

SHOWN_LINES = 20
LONGEST_LINE = 500

_PYTHON_CAUSES = {"import": Cause.PYTHON_IMPORT, "interpreter": Cause.INTERPRETER}
_CLASSPATH_ADVICE = (
    "Set mapreduce.application.classpath in conf= to where the nodes keep MapReduce's jars, "
    "such as /opt/hadoop/share/hadoop/mapreduce/*."
)
# What the JVM itself writes to stderr, which in uber mode is the task's too.
_JVM_CHATTER = re.compile(
    r"log4j:WARN |SLF4J[:(]|(?:NOTE: )?Picked up \w+_OPTIONS"
    r"|\w{3} \d\d?, \d{4} [\d:]+\s[AP]M (?:com\.sun|com\.google|org\.glassfish|javax?)\."
    r"|(?:INFO|WARNING): .*(?:org\.apache\.hadoop|[Jj]ersey|reflective access|illegal.access|WADL)"
)
_JAVA_ERROR = re.compile(r"(?:[a-z]\w{0,40}\.){1,12}[\w$]{0,80}(?:Exception|Error)\b.*")


@dataclass(kw_only=True)
class Evidence:
    """A job's final status, the attempt that made it fail if one did, and the ends of the logs.

    With no attempt, the logs are the ApplicationMaster's.
    """

    status: JobStatus
    attempt: TaskAttempt | None = None
    stderr: str = ""
    syslog: str = ""

    @property
    def verdict(self) -> str:
        """Hadoop's own words."""
        return (self.attempt and self.attempt.diagnostics) or self.status.failure_info


def explain(evidence: Evidence) -> Diagnosis:
    """The first explanation that fits, of those that the evidence allows."""
    stopped_by_hadoop = (_killed, _over_memory_limit, _timed_out)
    explained_by_task = (_python_failure, _command_failure)
    shown_by_java = (_turned_away, _missing_class, _out_of_heap, _java_exception)
    rules = (*stopped_by_hadoop, *explained_by_task, *shown_by_java)
    diagnosis = next(filter(None, (rule(evidence) for rule in rules)), None) or _unknown(evidence)
    if not evidence.attempt:
        return diagnosis
    input_file = diagnosis.input_file or _input_file(evidence.attempt.id, evidence.syslog)
    return replace(diagnosis, attempt=evidence.attempt.id, input_file=input_file)


def _killed(evidence: Evidence) -> Diagnosis | None:
    if evidence.status.state is not RunState.KILLED or rejection_advice(evidence.verdict):
        return None
    if "lifetime" in evidence.verdict:
        return Diagnosis(
            cause=Cause.LIFETIME,
            summary="The job's lifetime ran out.",
            advice="Raise lifetime=, or the queue's maximum-application-lifetime.",
        )
    return Diagnosis(cause=Cause.KILLED, summary=_head(evidence.verdict, 2) or "It was killed.")


def _over_memory_limit(evidence: Evidence) -> Diagnosis | None:
    usage = re.search(
        r"beyond (?:the ')?(physical|virtual)'? memory limits?\. Current usage: ([^\n]*?used)\.",
        evidence.verdict,
        re.IGNORECASE,
    )
    if usage:
        advice = f"Raise {_memory_setting(evidence)}, or hold less in memory at once."
        if usage[1].lower() == "virtual":
            advice += " The limit on virtual memory is yarn.nodemanager.vmem-pmem-ratio times that."
        summary = f"YARN killed the container for passing its memory limit: {usage[2]}."
        return Diagnosis(cause=Cause.MEMORY_LIMIT, summary=summary, advice=advice)
    if re.search(r"(?:xit code is|with code|exitCode:) 137\b", evidence.verdict):
        return Diagnosis(
            cause=Cause.MEMORY_LIMIT,
            summary="The process was killed (SIGKILL), most likely for want of memory.",
            advice=f"Raise {_memory_setting(evidence)}, or hold less in memory at once.",
            exit_code=137,
        )
    return None


def _timed_out(evidence: Evidence) -> Diagnosis | None:
    found = re.search(r"(?:Timed out after |task timeout set: )([\d.]+) ?s", evidence.verdict)
    if not found:
        return None
    return Diagnosis(
        cause=Cause.TIMEOUT,
        summary=f"The task read nothing, wrote nothing and reported nothing for {found[1]} s.",
        details=_last_words(evidence.stderr),
        advice="Raise mapreduce.task.timeout (milliseconds) in conf=, or have the task update a "
        "counter or its status as it works.",
    )


def _python_failure(evidence: Evidence) -> Diagnosis | None:
    for line in reversed(evidence.stderr.split("\n") if evidence.attempt else ()):
        try:
            report = json.loads(line.partition(FAILURE_PREFIX)[2])
            kind, message, traceback = (
                str(report[key]) for key in ("kind", "message", "traceback")
            )
        except (ValueError, KeyError, TypeError, RecursionError):
            continue
        # In uber mode all attempts share one stderr.
        if evidence.attempt and report.get("attempt") not in (evidence.attempt.id, "", None):
            continue
        is_memory = message.startswith("MemoryError")
        details = traceback or _last_words(evidence.stderr.replace(message, ""))
        return Diagnosis(
            cause=Cause.MEMORY_LIMIT
            if is_memory
            else _PYTHON_CAUSES.get(kind, Cause.PYTHON_EXCEPTION),
            summary=message,
            # What the runtime itself refuses has no frames of the user's to show.
            details="" if details.strip() == f"TaskError: {message}" else details,
            advice=f"Raise {_memory_setting(evidence)}." if is_memory else "",
            input_file=str(report.get("input_file") or "") or None,
        )
    return None


def _command_failure(evidence: Evidence) -> Diagnosis | None:
    if program := re.search(r'Cannot run program "([^"\n]*)"', evidence.verdict):
        return _not_found(f"The node cannot run {program[1]!r}.")
    if not (found := re.search(r"subprocess failed with code (-?\d+)", evidence.verdict)):
        return None
    code, details = int(found[1]), _last_words(evidence.stderr)
    diagnosis = Diagnosis(cause=Cause.COMMAND_FAILED, summary=f"The command exited with {code}.")
    crlf = "Save the script with Unix line ends (dos2unix), and send that in files=."
    if re.search(
        r"(?:\\r['\u2019]|\^M|\r): (?:bad interp|No such file|command not|not found)", details
    ):
        summary = "The script has Windows (CRLF) line ends."
        diagnosis = Diagnosis(cause=Cause.CRLF_SCRIPT, summary=summary, advice=crlf)
    elif "cannot execute: required file not found" in details:  # all that bash 5.2 says of either
        summary = (
            "The script's #! line names no program that the node has. Most often that is because "
            "it has Windows (CRLF) line ends."
        )
        diagnosis = Diagnosis(cause=Cause.CRLF_SCRIPT, summary=summary, advice=crlf)
    elif code in (126, 127):
        diagnosis = _not_found(f"The command exited with {code}: a program could not be run.")
    return replace(diagnosis, details=details, exit_code=code)


def _not_found(summary: str) -> Diagnosis:
    advice = "Send the program in files= or archives=, or install it on the nodes."
    return Diagnosis(cause=Cause.COMMAND_NOT_FOUND, summary=summary, advice=advice)


def _turned_away(evidence: Evidence) -> Diagnosis | None:
    said = _head(evidence.verdict, 3)
    if advice := token_advice(evidence.verdict):
        summary = "Hadoop does not accept the job's delegation token."
        return Diagnosis(cause=Cause.TOKEN, summary=summary, details=said, advice=advice)
    if not evidence.attempt and (advice := rejection_advice(evidence.verdict)):
        return Diagnosis(cause=Cause.REJECTED, summary=said, advice=advice)
    return None


def _missing_class(evidence: Evidence) -> Diagnosis | None:
    found = re.search(
        r"(?:ClassNotFoundException: (?:Class )?|NoClassDefFoundError: (?!Could not init)"
        r"|Could not find or load main class )([\w.$/]+)(?![\w.$/]*:)",
        evidence.verdict,
    )
    if not found:
        return None
    name = found[1].replace("/", ".")
    cause, advice = Cause.MISSING_CLASS, "Check its name, and send its jar in jar= or libjars=."
    if name.startswith("org.apache.hadoop.streaming.Pipe"):
        cause = Cause.MISSING_STREAMING_JAR
        advice = "Pass Hadoop's hadoop-streaming jar, a local file or on HDFS, as streaming_jar=."
    elif name.endswith((".MRAppMaster", ".YarnChild")) or "main class" in evidence.verdict:
        cause, advice = Cause.MISSING_AM_CLASS, _CLASSPATH_ADVICE
    return Diagnosis(cause=cause, summary=f"The node cannot find the class {name}.", advice=advice)


def _out_of_heap(evidence: Evidence) -> Diagnosis | None:
    text = evidence.verdict if evidence.attempt else evidence.verdict + evidence.stderr
    if not (found := re.search(r"Java heap space|GC overhead limit exceeded", text)):
        return None
    options = "yarn.app.mapreduce.am.command-opts"
    if evidence.attempt and not evidence.status.is_uber:
        options = f"mapreduce.{evidence.attempt.id.task_id.type.lower()}.java.opts"
    return Diagnosis(
        cause=Cause.JAVA_HEAP,
        summary=f"The JVM ran out of memory: {found[0]}.",
        advice=f"Raise {_memory_setting(evidence)}, and any -Xmx in {options}; or lower "
        "mapreduce.task.io.sort.mb.",
    )


def _java_exception(evidence: Evidence) -> Diagnosis | None:
    # An ApplicationMaster that cannot start says why only in its log, in the last error there.
    _, is_logged, logged = evidence.syslog.rpartition(" Error starting MRAppMaster")
    for text in (logged if is_logged and not evidence.attempt else "", evidence.verdict):
        root = text.rpartition("\nCaused by: ")[2]
        if found := _JAVA_ERROR.search(root):
            stack = root[found.start() :]
            return Diagnosis(
                cause=Cause.JAVA_EXCEPTION,
                summary=_head(stack, 1),
                details=_head(stack.partition("\n")[2]),
            )
    return None


def _unknown(evidence: Evidence) -> Diagnosis:
    return Diagnosis(
        cause=Cause.UNKNOWN,
        summary=_head(evidence.verdict) or "Hadoop gave no reason.",
        details=_last_words(evidence.stderr),
        advice='Read the logs: job.tail_log("syslog"), and each failed attempt\'s.',
    )


def _memory_setting(evidence: Evidence) -> str:
    if evidence.attempt is None or evidence.status.is_uber:
        return (
            "am_memory_mb=, whose container a small job's tasks share (map_memory_mb= or "
            "reduce_memory_mb= gives them their own, unless uber mode was asked for)"
        )
    return f"{evidence.attempt.id.task_id.type.lower()}_memory_mb="


def _input_file(attempt_id: TaskAttemptID, syslog: str) -> str | None:
    # In uber mode the log may tell of several maps, and of no attempt's id.
    files = set(re.findall(r"Processing split: (?!Paths:)(.+):\d+\+\d+$", syslog, re.MULTILINE))
    return files.pop() if len(files) == 1 and "_m_" in attempt_id else None


def _last_words(stderr: str) -> str:
    lines = [
        line
        for line in stderr.split("\n")
        if line.strip()
        and not _JVM_CHATTER.match(line[:LONGEST_LINE])
        and FAILURE_PREFIX not in line
    ]
    return _head("\n".join(lines[-SHOWN_LINES:]))


def _head(text: str, lines: int = SHOWN_LINES) -> str:
    return "\n".join(line[:LONGEST_LINE] for line in text.strip("\n").split("\n")[:lines])

"""From Hadoop's words about a failed job to the likeliest cause. It asks nothing of any server."""

import re
from dataclasses import dataclass, replace

from aioyarnmr.errors import Advice
from aioyarnmr.models.diagnosis import Cause, Diagnosis
from aioyarnmr.models.ids import TaskAttemptID
from aioyarnmr.models.status import JobStatus, RunState
from aioyarnmr.models.tasks import TaskAttempt
from aioyarnmr.runners.diagnosis import (
    OUT_OF_TIME,
    command_failed,
    first_lines,
    killed_by_signal,
    last_input,
    last_words,
    memory_setting,
    not_found,
    python_failure,
    timed_out,
)
from aioyarnmr.yarn.rejections import rejection_advice, token_advice

_CLASSPATH_ADVICE = Advice(
    "Set mapreduce.application.classpath with {conf=} to where the nodes keep MapReduce's jars, "
    "such as /opt/hadoop/share/hadoop/mapreduce/*."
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

    @property
    def memory(self) -> Advice:
        """The setting that gives more memory to what failed."""
        attempt_id = self.attempt.id if self.attempt else None
        return memory_setting(attempt_id, is_uber=self.status.is_uber)


def explain(evidence: Evidence) -> Diagnosis:
    """The first explanation that fits, of those that the evidence allows."""
    stopped_by_hadoop = (_killed, _over_memory_limit, _timed_out)
    explained_by_task = (_python_failure, _command_failure)
    shown_by_java = (_rejected, _missing_class, _out_of_heap, _java_exception)
    rules = (*stopped_by_hadoop, *explained_by_task, *shown_by_java)
    diagnosis = next(filter(None, (rule(evidence) for rule in rules)), None) or _unknown(evidence)
    if not evidence.attempt:
        return diagnosis
    input_file = diagnosis.input_file or _input_file(evidence.attempt.id, evidence.syslog)
    if diagnosis.cause is Cause.JAVA_EXCEPTION and "_m_" in evidence.attempt.id:
        input_file = input_file or last_input(evidence.stderr)
    return replace(diagnosis, attempt=evidence.attempt.id, input_file=input_file)


def _killed(evidence: Evidence) -> Diagnosis | None:
    if evidence.status.state is not RunState.KILLED or rejection_advice(evidence.verdict):
        return None
    if re.match(r"Application is killed by ResourceManager .* lifetime", evidence.verdict):
        return OUT_OF_TIME
    summary = first_lines(evidence.verdict, 2) or "It was killed."
    return Diagnosis(cause=Cause.KILLED, summary=summary)


def _over_memory_limit(evidence: Evidence) -> Diagnosis | None:
    usage = re.search(
        r"beyond (?:the ')?(physical|virtual)'? memory limits?\. Current usage: ([^\n]*?used)\.",
        evidence.verdict,
        re.IGNORECASE,
    )
    if usage:
        ratio = " The limit on virtual memory is yarn.nodemanager.vmem-pmem-ratio times that."
        return Diagnosis(
            cause=Cause.MEMORY_LIMIT,
            summary=f"YARN killed the container for passing its memory limit: {usage[2]}.",
            advice=Advice(
                "Raise {}, or hold less in memory at once.{}",
                evidence.memory,
                ratio if usage[1].lower() == "virtual" else "",
            ),
        )
    if re.search(r"(?:xit code is|with code|exitCode:) 137\b", evidence.verdict):
        return killed_by_signal(evidence.memory)
    return None


def _timed_out(evidence: Evidence) -> Diagnosis | None:
    found = re.search(r"(?:Timed out after |task timeout set: )(\d+\.?\d*) ?s", evidence.verdict)
    return timed_out(float(found[1]), evidence.stderr) if found else None


def _python_failure(evidence: Evidence) -> Diagnosis | None:
    attempt = evidence.attempt
    return python_failure(attempt.id, evidence.stderr, evidence.memory) if attempt else None


def _command_failure(evidence: Evidence) -> Diagnosis | None:
    if program := re.search(r'Cannot run program "([^"\n]*)"', evidence.verdict):
        return not_found(f"The node cannot run {program[1]!r}.")
    found = re.search(r"subprocess failed with code (-?\d+)", evidence.verdict)
    return command_failed(int(found[1]), evidence.stderr) if found else None


def _rejected(evidence: Evidence) -> Diagnosis | None:
    said = first_lines(evidence.verdict, 3)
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
    cause = Cause.MISSING_CLASS
    advice = Advice("Check its name, and send its jar in {libjars=}.")
    if name.startswith("org.apache.hadoop.streaming.Pipe"):
        cause = Cause.MISSING_STREAMING_JAR
        advice = Advice(
            "Pass Hadoop's hadoop-streaming jar, local or on HDFS, as {streaming_jar=}."
        )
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
        advice=Advice(
            "Raise {}, and any -Xmx in {}; or lower mapreduce.task.io.sort.mb.",
            evidence.memory,
            options,
        ),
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
                summary=first_lines(stack, 1),
                details=first_lines(stack.partition("\n")[2]),
            )
    return None


def _unknown(evidence: Evidence) -> Diagnosis:
    return Diagnosis(
        cause=Cause.UNKNOWN,
        summary=first_lines(evidence.verdict) or "Hadoop gave no reason.",
        details=last_words(evidence.stderr),
        advice=Advice("Read the logs of the job and of each failed attempt: {job.tail_log()}."),
    )


def _input_file(attempt_id: TaskAttemptID, syslog: str) -> str | None:
    # In uber mode the log may tell of several maps, and of no attempt's id.
    files = set(re.findall(r"Processing split: (?!Paths:)(.+):\d+\+\d+$", syslog, re.MULTILINE))
    return files.pop() if len(files) == 1 and "_m_" in attempt_id else None

"""Causes that are told from Hadoop's words alone."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aioyarnmr import Cause, JobID, JobStatus, RunState, TaskAttempt, TaskAttemptID, TaskState
from aioyarnmr.python.runtime.failures import FAILURE_PREFIX
from aioyarnmr.yarn.causes import Evidence, explain
from aioyarnmr.yarn.evidence import logged_culprit

ATTEMPT = TaskAttemptID("attempt_1_0001_r_000000_0")
EXITED = "java.lang.RuntimeException: PipeMapRed.waitOutputThreads(): subprocess failed with code "


def of_job(words, **logs):
    status = JobStatus(id=JobID("job_1_0001"), state=RunState.FAILED, failure_info=words)
    return Evidence(status=status, **logs)


def of_attempt(words, **logs):
    attempt = TaskAttempt(id=ATTEMPT, state=TaskState.FAILED, diagnostics=words)
    return of_job("Task failed", attempt=attempt, **logs)


@pytest.mark.parametrize(
    ("evidence", "cause", "mention"),
    [
        (
            of_job("exitCode: -1000\nClient cannot authenticate via:[TOKEN, KERBEROS]"),
            Cause.TOKEN,
            "ha-hdfs:",
        ),
        (of_job("Failed to renew token: Kind: SWEBHDFS delegation"), Cause.TOKEN, "kind must be"),
        (of_job("Failed to renew token: Kind: HDFS_DELEGATION_TOKEN"), Cause.TOKEN, "renewer"),
        (of_job("The default static user cannot carry out this"), Cause.REJECTED, "initializers"),
        (of_job("Queue root.a already has 10 applications"), Cause.REJECTED, "queue="),
        (of_job("Something new"), Cause.UNKNOWN, "Something new"),
        (
            of_job(
                "exitCode: 1", syslog="ERROR Error starting MRAppMaster\njava.io.IOException: disk"
            ),
            Cause.JAVA_EXCEPTION,
            "disk",
        ),
        (of_attempt("Error: Java heap space"), Cause.JAVA_HEAP, "mapreduce.reduce.java.opts"),
        (of_attempt("AttemptID:x Timed out after 600 secs"), Cause.TIMEOUT, "600 s"),
        (of_attempt(EXITED + "137"), Cause.MEMORY_LIMIT, "reduce_memory_mb="),
        (of_attempt('Cannot run program "x": error=2'), Cause.COMMAND_NOT_FOUND, "'x'"),
        (of_attempt("Error: java.lang.NoClassDefFoundError: a/b/C"), Cause.MISSING_CLASS, "a.b.C."),
        (
            of_attempt("java.io.IOException: outer\n\tat a\nCaused by: a.b.CError: root\n\tat b"),
            Cause.JAVA_EXCEPTION,
            "a.b.CError: root",
        ),
        *(
            (of_attempt(EXITED + "127", stderr=said), Cause.CRLF_SCRIPT, "Unix line ends")
            for said in (
                "bash: ./m.sh: /bin/bash^M: bad interpreter: No such file or directory",
                "bash: line 1: ./m.sh: cannot execute: required file not found",
                "m.sh: line 2: $'\\r': command not found",
            )
        ),
    ],
)
def test_the_cause_is_named(evidence, cause, mention):
    diagnosis = explain(evidence)
    assert diagnosis.cause is cause
    assert mention in str(diagnosis)


def test_another_attempts_traceback_is_not_taken():
    report = '{"kind": "exception", "message": "%s", "traceback": "", "attempt": "%s"}'
    lines = [report % ("mine", ATTEMPT), report % ("theirs", ATTEMPT.task_id.attempt(1)), "{"]
    stderr = "\n".join(FAILURE_PREFIX + line for line in lines)
    assert explain(of_attempt(EXITED + "1", stderr=stderr)).summary == "mine"


@given(st.text(), st.sampled_from(["", FAILURE_PREFIX, FAILURE_PREFIX + "[]"]), st.text())
def test_no_log_breaks_a_diagnosis_or_reaches_the_terminal_raw(before, prefix, after):
    message = str(explain(of_attempt(EXITED + "1", stderr=f"{before}\x1b[2J\x9b\r{prefix}{after}")))
    assert not set(message) & set("\x1b\x9b\r\x07")


def test_what_the_runtime_refuses_is_said_once():
    message = "The reducer total yielded 3, which is not a (key, value) pair."
    report = {"kind": "exception", "message": message, "traceback": f"TaskError: {message}\n"}
    diagnosis = explain(of_attempt(f"{EXITED}1", stderr=FAILURE_PREFIX + json.dumps(report)))
    assert str(diagnosis).count(message) == 1


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        (f"AttemptID:{ATTEMPT} task timeout set: 3s, taskTimedOut: true", Cause.TIMEOUT),
        (f"{EXITED}3", Cause.COMMAND_FAILED),
    ],
)
def test_what_an_attempt_throws_as_it_is_torn_down_does_not_hide_why(first, cause):
    later = "org.apache.hadoop.ipc.RemoteException(java.io.FileNotFoundException): File is gone"
    log = "".join(
        f"2024-01-01 00:00:00,000 INFO Diagnostics report from {ATTEMPT}: {words}\n"
        for words in (first, later)
    )
    status = of_job(f"Task failed {ATTEMPT.task_id}").status
    assert explain(Evidence(status=status, attempt=logged_culprit(status, log))).cause is cause

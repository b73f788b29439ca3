"""The library's advice, which names Python's keywords, put in terms of the command's flags."""

import re
from dataclasses import fields, replace

from aioyarnmr.models.definition import JobDefinition
from aioyarnmr.models.diagnosis import Diagnosis
from aioyarnmr.models.setting import Setting

_PHRASES = {
    'Cluster("http://<ResourceManager>:8088")': "--url http://<ResourceManager>:8088",
    "Cluster.local()": "--local",
    "Cluster(verify=...)": "--ca-file",
    "verify=": "--ca-file ",
    "Cluster(cert=...)": "--cert",
    "(certificate, key), or (certificate, key, password)": "add --key and AIOYARNMR_KEY_PASSWORD",
    "auth=Kerberos(principal, keytab=...) to Cluster": "--keytab",
    "Pass auth=(user, password)": "Set AIOYARNMR_PASSWORD",
    "Pass `auth` to Cluster, which sends": "Set AIOYARNMR_PASSWORD or AIOYARNMR_TOKEN. It sends",
    "`auth`": "AIOYARNMR_PASSWORD or AIOYARNMR_TOKEN",
    "conf=Configuration.from_dir(...)": "--conf-dir",
    "conf={'fs.defaultFS': ...}": "-D fs.defaultFS=...",
    "the Cluster's `conf`": "a -D flag",
    " in conf=": " with -D",
    "aioyarnmr.testing.Sandbox": "`aioyarnmr sandbox`",
    "on a Sandbox": "on `aioyarnmr sandbox`",
    "with JarJob": "with `aioyarnmr jar`",
    "Define the job with Job and JavaClass": "Define the job in Python, with Job and JavaClass",
    'a function or Command("cat")': "-mapper cat",
    "cluster.get_queue_acls_for_current_user()": "`aioyarnmr doctor`",
    'job.tail_log("syslog")': "`aioyarnmr job -logs`",
    "name, or pass overwrite=True": "name, or add -f",
    "delete it, or pass overwrite=True": "or delete it (`run` also takes --overwrite)",
    "cluster.fs.upload()": "`aioyarnmr fs -put`",
    "history= to Cluster": "--history",
    "hosts={...} to Cluster": "--host",
    "num_reduce_tasks=0": "no reduce tasks",
    "A local Cluster has": "--local has",
    "use a Cluster": "name a cluster",
    "inputs=[...]": "a path to read",
    "Pass recursive=True": "Use -rm -r",
    "driver_memory_mb": "--driver-memory",
    "in `args`": "among the driver's arguments",
    "in `files`": "in -files",
    "in jar= or libjars=": "in -libjars",
}
_KEYWORDS = {
    **{
        field.name: f"-D {field.default.key}"
        for field in fields(JobDefinition)
        if isinstance(field.default, Setting)
    },
    **{name: f"-{name}" for name in ("files", "archives", "libjars")},
    **{
        name: f"--{name.replace('_', '-')}"
        for name in ("python", "python_archive", "streaming_jar", "modules", "queue", "hadoop_home")
    },
}
_KEYWORD = re.compile(rf"(?<= )({'|'.join(_KEYWORDS)})=(?=[ ,.;)]|$)")


def in_flags(text: str) -> str:
    """`text` for someone who types commands."""
    for phrase, flag in _PHRASES.items():
        text = text.replace(phrase, flag)
    text = re.sub(r'Cluster\(hosts=\{"(.*?)": "(.*?)"}\)', r"--host \1=\2", text)
    text = re.sub(r"Cluster\((url|webhdfs|history)=(.*?)\)", r"--\1 \2", text)
    text = re.sub(r"`(url|webhdfs|history)`", r"--\1", text)
    text = re.sub(r"\b(decode_errors|read_as|write_as)=\"(\w+)\"", _as_flag, text)
    return _KEYWORD.sub(lambda match: _KEYWORDS[match[1]], text)


def reworded(diagnosis: Diagnosis) -> Diagnosis:
    """`diagnosis` in flags. Its evidence is left as it is."""
    return replace(
        diagnosis, summary=in_flags(diagnosis.summary), advice=in_flags(diagnosis.advice)
    )


def _as_flag(match: re.Match[str]) -> str:
    return f"--{match[1].replace('_', '-')} {match[2]}"

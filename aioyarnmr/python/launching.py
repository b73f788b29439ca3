"""The shell command that finds an interpreter on a node and starts the runtime with it."""

import json
import platform
import posixpath
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from aioyarnmr.python.runtime.failures import (
    EXIT_EXPLAINED,
    EXIT_FINISHED,
    EXIT_UNFIT,
    FAILURE_PREFIX,
)
from aioyarnmr.python.runtime.packages import PLATFORM_KEY

PROGRAM_LINK = "aioyarnmr-tasks.pyz"
ENVIRONMENT_LINK = "aioyarnmr-environment"
_PROBE = 'import sys; print("%d.%d" % sys.version_info[:2])'

# Each candidate is run, since a name on PATH may be a shim that fails, or Python 2. The first with
# the version of the job's packages, or else of the client, wins; failing that, the first that is
# new enough. The exit code 127 says that another node may do better.
_SCRIPT = """\
fail() {{ printf '\\n%s\\n%s"%s"}}\\n' "$1" "$2" "$mapreduce_task_attempt_id" >&2; exit "$3"; }}
{setup}wanted=${{{platform}:-{own_version}}} found=
for python in {candidates}; do
  version=$("$python" -ESc {probe} </dev/null {quiet}) || continue
  if [ "$version" = "${{wanted%%-*}}" ]; then found=$python; break; fi
  case $version in 3.[89] | 3.[1-9][0-9]) found=${{found:-$python}} ;; esac
done
[ -n "$found" ] || fail {no_interpreter} 127
export PYTHONHASHSEED="${{PYTHONHASHSEED:-0}}"
"$found" -X utf8 "$PWD/{program}" {phase}
code=$?
case $code in
  {finished}) exit 0 ;;
  {explained}) exit 1 ;;
  {unfit}) exit 127 ;;
  137) fail {killed} $code ;;
  *) fail {died} $((code ? code : 1)) ;;
esac"""
# A virtual environment's python is a link, or a chain of them, to the Python that it was made from.
_CHECK_BASE = """\
base={python}
for _ in 1 2 3 4 5; do
  [ -L "$base" ] && [ ! -e "$base" ] || break
  link=$(readlink "$base")
  case $link in /*) base=$link ;; *) base=${{base%/*}}/$link ;; esac
done
case $base in /*) base=${{base//[\\\\\\"[:cntrl:]]/?}}; fail {no_base} 127 ;; esac
"""
_KILLED = "Python was killed (SIGKILL), most likely for want of memory."
_DIED = "Python crashed or exited before the task was finished. See the task's stderr."


class Interpreter(NamedTuple):
    """A job's or a cluster's `python` and `python_archive`."""

    python: str | None = None
    archive: str | Path | None = None


def client_python() -> str:
    return f"Python {platform.python_version()} ({sys.executable})"


def launch_command(phase: str, interpreter: Interpreter) -> str:
    """A bash command line that runs the phase "map" or "reduce"."""
    major, minor = sys.version_info[:2]
    python, setup, quiet = interpreter.python, "", ""
    advice = "Name an interpreter with {python=}, or bring one in {python_archive=}."
    if interpreter.archive:
        path = python or "python"
        tried = posixpath.join(ENVIRONMENT_LINK, path if "/" in path else f"bin/{path}")
        candidates = shlex.quote(tried)
        setup = f'export PATH="$PWD/{ENVIRONMENT_LINK}/bin:$PATH" PYTHONNOUSERSITE=1\n'
        setup += _CHECK_BASE.format(python=candidates, no_base=_no_base())
        advice = (
            "Give the path of the interpreter inside the archive in {python=}, and make it on "
            "the nodes' operating system."
        )
    elif python:
        tried, candidates = python, shlex.quote(python)
        advice = "Correct {python=}, or leave it out to have the node's own Python found."
    else:
        tried = f"python{major}.{minor}, python3 and python on its PATH"
        others = " ".join(f"python3.{other}" for other in range(minor + 3, 7, -1) if other != minor)
        candidates = f'"$own" python{major}.{minor} python3 python {others}'
        # On another machine, someone else could have put a program at the client's path.
        host, own = shlex.quote(platform.node()), shlex.quote(sys.executable)
        setup = f'own=; if [ "$(uname -n)" = {host} ]; then own={own}; fi\n'
        quiet = "2>/dev/null"
    message = (
        f"The node has no working Python 3.8 or later: the task tried {tried}. The job came from "
        f"{client_python()}."
    )
    return _SCRIPT.format(
        setup=setup,
        candidates=candidates,
        probe=shlex.quote(_PROBE),
        quiet=quiet,
        platform=PLATFORM_KEY.replace(".", "_"),
        own_version=f"{major}.{minor}",
        no_interpreter=_failure("interpreter", message, advice),
        killed=_failure("exception", _KILLED),
        died=_failure("exception", _DIED),
        finished=EXIT_FINISHED,
        explained=EXIT_EXPLAINED,
        unfit=EXIT_UNFIT,
        program=PROGRAM_LINK,
        phase=phase,
    )


def _no_base() -> str:
    message = (
        "The archive holds no interpreter of its own, only a link to BASE, which the node lacks."
    )
    advice = (
        "Make the environment from a Python that the nodes have at the same path, or pack it with "
        "conda-pack, which includes the interpreter."
    )
    return _failure("interpreter", message, advice).replace("BASE", "'\"$base\"'")


def _failure(kind: str, message: str, *advice: str) -> str:
    """The arguments of the script's `fail`, which ends the JSON with the attempt's id."""
    report = json.dumps({"kind": kind, "message": message, "advice": advice, "traceback": ""})
    return shlex.join([message, f'{FAILURE_PREFIX}{report[:-1]}, "attempt": '])

"""The shell command that finds an interpreter on a node and starts the runtime with it."""

import json
import platform
import posixpath
import shlex
import sys

from aioyarnmr.python.runtime.failures import EXIT_EXPLAINED, EXIT_FINISHED, FAILURE_PREFIX

PROGRAM_LINK = "aioyarnmr-tasks.pyz"
ENVIRONMENT_LINK = "aioyarnmr-environment"
_PROBE = 'import sys; print("%d%02d" % sys.version_info[:2])'

# Each candidate is run, since a name on PATH may be a shim that fails, or Python 2. The first with
# the client's minor version wins, or else the first that is new enough.
_SCRIPT = """\
fail() {{ printf '\\n%s\\n%s"%s"}}\\n' "$1" "$2" "$mapreduce_task_attempt_id" >&2; exit "$3"; }}
{setup}found=
for python in {candidates}; do
  version=$("$python" -ESc {probe} </dev/null {quiet}) || continue
  if [ "$version" = {wanted} ]; then found=$python; break; fi
  if [ -z "$found" ] && [ "$version" -ge 308 ]; then found=$python; fi
done
[ -n "$found" ] || fail {no_interpreter} 1
export PYTHONHASHSEED="${{PYTHONHASHSEED:-0}}"
"$found" -X utf8 "$PWD/{program}" {phase}
code=$?
case $code in
  {finished}) exit 0 ;;
  {explained}) exit 1 ;;
  137) fail {killed} $code ;;
  *) fail {died} $((code ? code : 1)) ;;
esac"""
_KILLED = "Python was killed (SIGKILL), most likely for want of memory."
_DIED = "Python crashed or exited before the task was finished. See the task's stderr."


def client_python() -> str:
    return f"Python {platform.python_version()} ({sys.executable})"


def launch_command(phase: str, python: str | None, *, in_archive: bool) -> str:
    """A bash command line that runs the phase "map" or "reduce"."""
    major, minor = sys.version_info[:2]
    setup = quiet = ""
    if in_archive:
        path = python or "python"
        tried = posixpath.join(ENVIRONMENT_LINK, path if "/" in path else f"bin/{path}")
        candidates = shlex.quote(tried)
        setup = f'export PATH="$PWD/{ENVIRONMENT_LINK}/bin:$PATH" PYTHONNOUSERSITE=1\n'
    elif python:
        tried, candidates = python, shlex.quote(python)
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
    advice = "Name an interpreter with {python=}, or bring one in {python_archive=}."
    return _SCRIPT.format(
        setup=setup,
        candidates=candidates,
        probe=shlex.quote(_PROBE),
        quiet=quiet,
        wanted=f"{major}{minor:02}",
        no_interpreter=_failure("interpreter", message, advice),
        killed=_failure("exception", _KILLED),
        died=_failure("exception", _DIED),
        finished=EXIT_FINISHED,
        explained=EXIT_EXPLAINED,
        program=PROGRAM_LINK,
        phase=phase,
    )


def _failure(kind: str, message: str, *advice: str) -> str:
    """The arguments of the script's `fail`, which ends the JSON with the attempt's id."""
    report = json.dumps({"kind": kind, "message": message, "advice": advice, "traceback": ""})
    return shlex.join([message, f'{FAILURE_PREFIX}{report[:-1]}, "attempt": '])

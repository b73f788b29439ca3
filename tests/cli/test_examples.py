"""The manual's examples of the command line and of jars."""

import shlex
import shutil
import sys
from pathlib import Path

import anyio
import pytest

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


async def test_the_shell_script_runs_on_this_machine(offline, tmp_path):
    shutil.copy(EXAMPLES / "word_tasks.py", tmp_path)
    command = f'aioyarnmr() {{ {shlex.join(offline.program)} --local "$@"; }}; . "$0"'
    script = ["bash", "-c", command, EXAMPLES / "command_line.sh"]
    done = await anyio.run_process(script, cwd=tmp_path, env=offline.env)
    assert b"be\t\nnot\t\nor\t\nto\t\n" in done.stdout
    assert (tmp_path / "counts.tsv").read_text() == '"be"\t2\n"not"\t1\n"or"\t1\n"to"\t2\n'
    assert not (tmp_path / "demo").exists()


async def test_the_functions_run_on_yarn(cli, workspace):
    words = ("--input", workspace.input, "--output", workspace.output, "--json")
    done = await cli("run", EXAMPLES / "word_tasks.py", *words)
    assert done.json["counters"]["Python"] == {"Lines": 2}
    assert '"be"\t2\n' in (await cli("fs", "-cat", f"{workspace.output}/*")).out


@pytest.mark.exhaustive
async def test_the_jar_job_prints_pi(cli, sandbox):
    command = [sys.executable, EXAMPLES / "jar_job.py", sandbox.examples_jar]
    lines = (await anyio.run_process(command, env=cli.env)).stdout.decode().splitlines()
    assert lines[0].startswith("Estimated value of Pi is 3.2")
    assert lines[1:] == ["QuasiMonteCarlo SUCCEEDED"]

"""The programs that the README and the manual show."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs/examples"
README = (ROOT / "README.md").read_text()


def run(*arguments, cwd, **variables):
    env = {name: value for name, value in os.environ.items() if name != "AIOYARNMR_URL"}
    done = subprocess.run(
        [sys.executable, *arguments], env=env | variables, cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def address_of(sandbox):
    return {"AIOYARNMR_URL": sandbox.url, "HADOOP_USER_NAME": sandbox.user}


def test_the_demo_says_so_when_it_has_no_java(tmp_path):
    said, *counts = run(EXAMPLES / "word_count.py", cwd=tmp_path, PATH=tools_but_java(tmp_path))
    assert "local runner" in said
    assert (len(counts), counts[0].split()[1]) == (10, "the")


def test_the_demo_counts_the_same_on_yarn(sandbox, tmp_path):
    _, *locally = run(EXAMPLES / "word_count.py", cwd=tmp_path, PATH=tools_but_java(tmp_path))
    assert run(EXAMPLES / "word_count.py", cwd=tmp_path, **address_of(sandbox)) == locally


def tools_but_java(folder):
    (folder / "bin").mkdir()
    for name in ("bash", "cat", "uname"):
        (folder / "bin" / name).symlink_to(f"/bin/{name}")
    return str(folder / "bin")


async def test_the_readmes_program_runs_as_it_is_shown(sandbox, cluster, folder, tmp_path):
    [program] = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    program = program.replace("http://rm.example.com:8088", sandbox.url).replace("/data", folder)
    await cluster.fs.write_bytes(f"{folder}/books/a.txt", b"to be or not to be\n")
    printed = await asyncio.to_thread(run, "-c", program, cwd=tmp_path)
    assert printed == ["{'be': 2, 'not': 1, 'or': 1, 'to': 2}"]


def test_a_java_job_and_a_command_chain(sandbox, folder, tmp_path):
    arguments = EXAMPLES / "jobs.py", sandbox.examples_jar, folder
    assert run(*arguments, cwd=tmp_path, **address_of(sandbox)) == ["[('be', '2'), ('to', '2')]"]

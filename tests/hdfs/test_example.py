"""The manual's example of files."""

import os
import sys
from pathlib import Path

import anyio

EXAMPLE = Path(__file__).parents[2] / "docs/examples/files.py"


async def test_the_example_runs_from_the_address_alone(sandbox):
    env = {**os.environ, "AIOYARNMR_URL": sandbox.url, "HADOOP_USER_NAME": sandbox.user}

    done = await anyio.run_process([sys.executable, EXAMPLE], env=env, check=False)

    assert (done.stderr, done.stdout) == (b"", b"monday.txt 10\nrain\nwind\n")

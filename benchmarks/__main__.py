"""Starts a sandbox, measures the chosen groups, and writes their tables for the docs."""

import argparse
import asyncio
import tempfile
from pathlib import Path

from aioyarnmr.testing import Sandbox
from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.rows import (
    commands,
    diagnosis,
    files,
    growth,
    java_jobs,
    local_jobs,
    python_jobs,
    service,
)

RACES = {
    "java": java_jobs,
    "python": python_jobs,
    "local": local_jobs,
    "files": files,
    "commands": commands,
    "service": service,
}
GROUPS = {**RACES, "diagnosis": diagnosis, "growth": growth}


async def main(names: list[str], rounds: int, scratch: Path) -> None:
    async with Sandbox() as sandbox:
        bench = Bench(sandbox, scratch, rounds)
        for name in names:
            rows = []
            async for row in GROUPS[name].measure(bench):
                print(report.line(row), flush=True)
                rows.append(row)
            await asyncio.to_thread(report.write_tables, name, rows)
    await asyncio.to_thread(report.write_chart, list(RACES))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no group is named {unknown.pop()}")
    with tempfile.TemporaryDirectory(prefix="aioyarnmr-benchmarks-") as folder:
        asyncio.run(main(arguments.groups or list(GROUPS), arguments.rounds, Path(folder)))

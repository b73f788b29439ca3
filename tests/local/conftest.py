import asyncio
import itertools
import os
from pathlib import Path

import pytest

from aioyarnmr import Cluster, Command, Job
from tests.support.jobs import until


class Bench:
    """Makes local jobs in a temporary folder, and looks at what they leave there."""

    def __init__(self, cluster, folder):
        self.cluster = cluster
        self.folder = folder
        self.output = folder / "results" / "out"
        self._numbers = itertools.count()

    def job(self, text=b"line\n", *, name="in", cluster=None, conf=(), **settings):
        """A job with one map. A role that is a string is a command."""
        source = self.folder / f"{next(self._numbers)}-{name}"
        source.write_bytes(text)
        settings = {"inputs": [source], "output": self.output, "mapper": "cat", **settings}
        for role in ("mapper", "combiner", "reducer"):
            if isinstance(settings.get(role), str):
                settings[role] = Command(settings[role])
        conf = {"mapreduce.job.maps": 1, **dict(conf)}
        return Job(cluster or self.cluster, conf=conf, **settings)

    async def run(self, *text, **settings):
        """The job's one part file."""
        await self.job(*text, **settings).run()
        return (self.output / "part-00000").read_bytes()

    def beside_output(self):
        return sorted(path.name for path in self.output.parent.glob("*"))

    @property
    def hanging(self):
        """A command that never ends, with a child in its group and one that has left it."""
        pids = self.folder / "pids"
        return (
            "sleep 600 >/dev/null & a=$!; set -m; sleep 600 >/dev/null & "
            f"echo $PPID $$ $a $! > {pids}.new; mv {pids}.new {pids}; wait"
        )

    async def hanging_pids(self):
        """The worker's, and those of `hanging`, once it runs."""
        await until(lambda: asyncio.to_thread((self.folder / "pids").exists))
        return [int(pid) for pid in (self.folder / "pids").read_text().split()]

    @staticmethod
    def alive(pids):
        """Those that exist, and do not merely wait to be reaped."""

        def is_alive(pid):
            try:
                os.kill(pid, 0)
                return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
            except OSError:
                return False

        return list(filter(is_alive, pids))


@pytest.fixture
async def bench(tmp_path):
    async with Cluster.local() as cluster:
        yield Bench(cluster, tmp_path)

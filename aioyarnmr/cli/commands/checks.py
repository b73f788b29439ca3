"""What `doctor` asks of the servers. Each check says what it saw, or raises with the fix."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from aioyarnmr.client.cluster import Cluster
from aioyarnmr.concurrency import outlast, spawn
from aioyarnmr.errors import (
    AuthenticationError,
    ConfigurationError,
    FileSystemError,
    QueueNotFoundError,
    RemoteError,
    SubmissionError,
)
from aioyarnmr.http.service import Service
from aioyarnmr.models.cluster import Queue
from aioyarnmr.submission.staging import prepare_root, staging_root


class Caution(str):
    """What a check saw, when that stops only some jobs."""

    __slots__ = ()


class Checks:
    """The checks that need no job."""

    def __init__(self, cluster: Cluster, queue: str | None) -> None:
        self.cluster = cluster
        self._queue = queue
        self._yarn = cluster.resource_manager

    async def configuration(self) -> str:
        return f"The ResourceManager is at {', '.join(await self._yarn.service.urls())}."

    async def resource_manager(self) -> str:
        return f"It runs Hadoop {(await self._yarn.get_info()).hadoop_version}."

    async def identity(self) -> str:
        try:
            reply = await self._yarn.service.get_json("/ws/v1/cluster/userinfo")
        except RemoteError:
            return Caution("The ResourceManager does not tell who it takes you for.")
        seen = reply.get("clusterUserInfo", reply).get("requestedUser")
        if seen != self.cluster.user and not self.cluster._login.needs_proof:
            raise AuthenticationError(
                f"The ResourceManager takes {self.cluster.user} for {seen}. Its "
                "hadoop.http.filter.initializers must hold an authentication filter."
            )
        return f"You are {seen}."

    async def nodes(self) -> str:
        totals = await self._yarn.get_metrics()
        if not totals.active_nodes:
            sick = await self._yarn.get_nodes(["UNHEALTHY"])
            why = f"{sick[0].id} is unhealthy: {sick[0].health_report}. " if sick else ""
            raise SubmissionError(
                f"No NodeManager is running, so a job would wait for ever. {why}Start or mend one."
            )
        return f"{totals.active_nodes} running, {totals.available_mb} of {totals.total_mb} MB free."

    async def settings(self) -> str:
        return f"The file system is {await self.cluster.fs.qualify('/')}."

    async def queue(self) -> str:
        conf = await self.cluster.get_configuration()
        name = self._queue or conf.get("mapreduce.job.queuename", "default")
        queues = await self.cluster.get_queues()
        faults = {queue.path: await self._fault_of(queue) for queue in queues}
        usable = ", ".join(path for path, fault in faults.items() if not fault) or "none"
        try:
            path = (await self.cluster.get_queue(name)).path
        except QueueNotFoundError:
            path = name
        if fault := faults.get(path, "does not exist"):
            raise SubmissionError(f"The queue {path} {fault}. Set --queue to one of: {usable}.")
        return f"{path} takes your jobs. You may use: {usable}."

    async def name_node(self) -> str:
        home = await self.cluster.fs.resolve(".")
        if await self.cluster.fs.exists(home):
            return f"Your home is {home}."
        return Caution(f"With no home, relative paths fail. Have {home} made, or check --user.")

    async def staging(self) -> str:
        async with self.scratch() as folder:
            await self.cluster.fs.mkdir(folder)
        return f"You may write to {folder.rpartition('/')[0]}."

    async def data_node(self) -> str:
        content = secrets.token_bytes(1024)
        async with self.scratch() as folder:
            await self.cluster.fs.create(f"{folder}/file", content)
            if await self.cluster.fs.read_bytes(f"{folder}/file") != content:
                raise FileSystemError("A file came back changed. Look for a proxy in between.")
        return "A file was written and read back."

    async def history_server(self) -> str:
        urls = partial(self.cluster._site.history_urls, await self.cluster.get_configuration())
        advice = (
            "Without it, finished jobs have no logs and `jar` cannot run. Start it (`mapred "
            "--daemon start historyserver`), or give its web address in --history."
        )
        if not await urls():
            raise ConfigurationError(f"No setting says where the history server is. {advice}")
        server = Service(self._yarn.service.session, "history server", urls, advice)
        await server.get_json("/ws/v1/history/info")
        return f"It answers at {(await urls())[0]}."

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[str]:
        """The name of a new folder beside the user's staged jobs, which is removed afterwards."""
        fs = self.cluster.fs
        user = await (await self.cluster._backend.tracker()).runner.get_user()
        root = await prepare_root(
            fs, staging_root(await self.cluster.get_configuration(), user), user
        )
        folder = f"{root.path}/doctor-{secrets.token_hex(8)}"
        try:
            yield folder
        finally:
            await outlast([spawn(fs.delete(folder, recursive=True, missing_ok=True))])

    async def _fault_of(self, queue: Queue) -> str | None:
        if queue.children:
            return "has queues below it"
        if queue.state != "RUNNING":
            return f"is {queue.state}"
        if not queue.max_capacity:
            return "has no capacity, so its jobs wait for ever"
        if not await self._yarn.has_queue_access(queue.path):
            return f"takes no jobs from {self.cluster.user}"
        return None

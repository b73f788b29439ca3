"""The two servers that know a job from inside: its ApplicationMaster, then the history server."""

import asyncio
from typing import Any
from weakref import WeakKeyDictionary

from aioyarnmr.errors import JobNotFoundError, UnreachableError
from aioyarnmr.http.connections import Connections
from aioyarnmr.http.replies import read_json
from aioyarnmr.http.service import Service
from aioyarnmr.models.ids import JobID, TaskAttemptID
from aioyarnmr.yarn.job_api import JobApi

_slots: WeakKeyDictionary[Connections, asyncio.Semaphore] = WeakKeyDictionary()


class ApplicationMaster(JobApi):
    """A running job, through the web proxy. No request is repeated: the job may have ended."""

    def __init__(self, proxy: Service, job_id: JobID) -> None:
        super().__init__(job_id)
        self._proxy = proxy

    async def kill_attempt(self, attempt_id: TaskAttemptID) -> None:
        """Kill one attempt."""
        with self._reading(attempt_id):
            part = f"/tasks/{attempt_id.task_id}/attempts/{attempt_id}/state"
            await self._send("PUT", part, {"state": "KILLED"})

    async def _get(self, part: str) -> dict[str, Any]:
        return await self._send("GET", part)

    async def _send(self, method: str, part: str, body: object = None) -> dict[str, Any]:
        app, connections = self.job_id.application_id, self._proxy.session.connections
        # The proxy is usually the ResourceManager, whose other half hung masters cannot take.
        half = max(connections.options.max_requests // 2, 1)
        async with _slots.setdefault(connections, asyncio.Semaphore(half)):
            reply = await self._proxy.request(
                method,
                f"/proxy/{app}/ws/v1/mapreduce/jobs/{self.job_id}{part}",
                # Without this, a secure proxy shows all but the owner a page meant for browsers.
                headers={"Cookie": f"checked_{app}=true"},
                json=body,
                retry=False,
            )
        if not reply.is_success:
            raise UnreachableError(f"The ApplicationMaster of {self.job_id} is not running.")
        return await read_json(reply)


class HistoryServer(JobApi):
    """A job that has ended."""

    def __init__(self, history: Service, job_id: JobID, *, retry: bool) -> None:
        super().__init__(job_id)
        self._history = history
        self._retry = retry

    async def _get(self, part: str) -> dict[str, Any]:
        if not await self._history.urls():
            raise JobNotFoundError("no history server is known (pass history= to Cluster)")
        path = f"/ws/v1/history/mapreduce/jobs/{self.job_id}{part}"
        return await self._history.get_json(path, retry=self._retry)

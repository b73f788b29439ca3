"""Listings that serve any number of applications: which have ended, and which still wait."""

import asyncio
import logging
import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from aioyarnmr.concurrency import Shared, Throttle, spawn, stop
from aioyarnmr.errors import ClusterClosedError, JobNotFoundError, RemoteError, UnreachableError
from aioyarnmr.http.session import Params
from aioyarnmr.models.applications import LIVE, Application, ApplicationState
from aioyarnmr.models.status import RunState
from aioyarnmr.runners.running_job import RunningJob
from aioyarnmr.yarn.resource_manager import Listing, ResourceMgrDelegate, milliseconds

POLL_SECONDS = 0.22
CENSUS_SECONDS = 60.0
OUTAGE_SECONDS = 900.0
LONGEST_PAUSE = 5.0
LISTING_SECONDS = 0.5
LISTED_PER_SECOND = 200
# The RM shows an ending only once it has stored it, some time after the time that it gives.
# That lag has no bound, so a periodic census of the live applications catches any that are missed.
OVERLAP = timedelta(seconds=5)

logger = logging.getLogger(__name__)


@dataclass
class _Awaited:
    user: str
    started_at: datetime
    live_at: datetime
    waiters: set[asyncio.Future[Application | None]] = field(default_factory=set)


class Poller:
    """Asks the ResourceManager which applications have ended since it last asked.

    It starts with the first waiter and stops after the last. `throttle` spaces its requests, and is
    shared by all the identities of a `Cluster`. `interval` spaces them further.
    """

    def __init__(
        self, resource_manager: ResourceMgrDelegate, throttle: Throttle, interval: float
    ) -> None:
        self._resource_manager = resource_manager
        self._throttle = throttle
        self._interval = interval
        self._awaited: dict[str, _Awaited] = {}
        self._missing: set[str] = set()
        self._census_due = 0.0
        self._task: asyncio.Task[None] | None = None

    async def wait(
        self, application_id: str, user: str, started_at: datetime
    ) -> Application | None:
        """The application's final report, or `None` once the ResourceManager has forgotten it."""
        self._resource_manager.service.session.connections.check_open()
        waiter: asyncio.Future[Application | None] = asyncio.get_running_loop().create_future()
        awaited = self._awaited.setdefault(application_id, _Awaited(user, started_at, started_at))
        awaited.waiters.add(waiter)
        if self._task is None or self._task.done():
            self._task = spawn(self._run(), detached=True)
        try:
            return await waiter
        finally:
            awaited.waiters.remove(waiter)
            if not awaited.waiters and self._awaited.get(application_id) is awaited:
                del self._awaited[application_id]
            if not self._awaited:
                await self._stop()

    async def aclose(self) -> None:
        """Wake every waiter with an error. The applications run on."""
        self._fail(ClusterClosedError("The Cluster was closed during the wait. The job runs on."))
        await self._stop()

    async def _stop(self) -> None:
        task, self._task = self._task, None
        if task:
            await stop(task)

    async def _run(self) -> None:
        self._census_due = time.monotonic() + CENSUS_SECONDS
        answered_at, pause = time.monotonic(), POLL_SECONDS
        try:
            while self._awaited:
                try:
                    await self._poll()
                    answered_at, pause = time.monotonic(), POLL_SECONDS
                except (UnreachableError, RemoteError) as error:
                    # Listing fails now and then on a healthy cluster (YARN-7007).
                    if time.monotonic() - answered_at > OUTAGE_SECONDS:
                        raise
                    logger.info("Still waiting: %s", error)
                    # An RM that comes back may have forgotten everything.
                    self._census_due, pause = 0.0, min(2 * pause, LONGEST_PAUSE)
                    await asyncio.sleep(pause)
        except Exception as error:
            self._fail(error)

    async def _poll(self) -> None:
        if time.monotonic() >= self._census_due:
            await self._take_census()
        await self._collect_endings()
        self._throttle.hold(self._interval)
        self._missing &= self._awaited.keys()
        if self._missing:
            await self._ask_singly(self._missing.pop())

    async def _collect_endings(self) -> None:
        await self._throttle.turn()
        if not (asked := list(self._awaited.values())):
            return
        since = min(awaited.live_at for awaited in asked) - OVERLAP
        listing = await self._list({"finishedTimeBegin": milliseconds(since)})
        for awaited in asked:
            awaited.live_at = listing.server_time
        for application_id in listing.reports.keys() & self._awaited.keys():
            if (app := listing.parse(application_id)).has_ended:
                self._wake(application_id, app)
        # After a long gap, the RM may have dropped an application that ended within it.
        if self._awaited and (listing.server_time - since).total_seconds() > CENSUS_SECONDS:
            self._census_due = min(self._census_due, time.monotonic() + LONGEST_PAUSE)

    async def _take_census(self) -> None:
        await self._throttle.turn()
        asked = dict(self._awaited)
        listing = await self._list({"states": ",".join(LIVE)})
        self._census_due = time.monotonic() + CENSUS_SECONDS
        for application_id in asked.keys() - listing.reports.keys() - self._missing:
            self._missing.add(application_id)
            # The next listing then reaches back to their start, and finds most of them.
            asked[application_id].live_at = asked[application_id].started_at

    async def _ask_singly(self, application_id: str) -> None:
        try:
            # Confirming a 404 takes two more requests.
            await self._throttle.turn(3)
            app = await self._resource_manager.get_application(application_id)
        except JobNotFoundError:
            self._wake(application_id, None)
        else:
            if app.has_ended:
                self._wake(application_id, app)

    async def _list(self, filters: Params) -> Listing:
        users = {awaited.user for awaited in self._awaited.values()}
        user = users.pop() if len(users) == 1 else None
        started = time.monotonic()
        listing = await self._resource_manager.list_reports(
            {**filters, "applicationTypes": "MAPREDUCE", "user": user}, retry=False
        )
        # Pause for as long as the reply took, to ease the load on a slow ResourceManager.
        self._throttle.hold(min(time.monotonic() - started, LONGEST_PAUSE))
        return listing

    def _wake(self, application_id: str, app: Application | None) -> None:
        awaited = self._awaited.pop(application_id, None)
        for waiter in awaited.waiters if awaited else ():
            if not waiter.done():
                waiter.set_result(app)

    def _fail(self, error: Exception) -> None:
        everyone, self._awaited = self._awaited, {}
        for awaited in everyone.values():
            for waiter in awaited.waiters:
                if not waiter.done():
                    waiter.set_exception(error)


class WaitingJobs:
    """Refreshes all the watched jobs that have yet to start with one request."""

    def __init__(self, resource_manager: ResourceMgrDelegate, throttle: Throttle) -> None:
        self.watched: list[RunningJob] = []
        self.get_reports = Shared(self._list)
        self._resource_manager = resource_manager
        self._throttle = throttle
        self._own_throttle = Throttle(LISTING_SECONDS)

    async def _list(self) -> dict[str, Application]:
        await self._own_throttle.turn()
        await self._throttle.turn()
        waiting = [job.status for job in self.watched if job.status.state is RunState.PREP]
        if not waiting:
            return {}
        users = {status.user for status in waiting}
        listed = await self._resource_manager.get_applications(
            types=["MAPREDUCE"],
            states=[state for state in LIVE if state is not ApplicationState.RUNNING],
            user=users.pop() if len(users) == 1 else None,
            started_after=min(filter(None, (each.start_time for each in waiting)), default=None),
        )
        self._own_throttle.hold(len(listed) / LISTED_PER_SECOND)
        return {app.id: app for app in listed}

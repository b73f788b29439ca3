"""The ResourceManager's REST API."""

import asyncio
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

import httpx

from aioyarnmr.errors import (
    JobNotFoundError,
    RemoteError,
    RequestError,
    SubmissionError,
    UnreachableError,
)
from aioyarnmr.http.replies import read_json, server_time
from aioyarnmr.http.session import Params
from aioyarnmr.models.applications import (
    Application,
    ApplicationAttempt,
    ApplicationState,
    ApplicationSubmission,
    Container,
    NewApplication,
)
from aioyarnmr.models.reply import as_list
from aioyarnmr.models.text import printable
from aioyarnmr.yarn.cluster_api import RM_PRINCIPAL, ROOT, ClusterApi, commas, parse_each, segment
from aioyarnmr.yarn.patience import pauses
from aioyarnmr.yarn.rejections import (
    UNRENEWED,
    WRONG_QUEUE,
    rejection_advice,
    renewal_advice,
    token_advice,
)
from aioyarnmr.yarn.submission_body import submission_body

# Parts of a report that are not in `Application`, and make up two thirds of its size.
UNUSED = "resourceRequests,timeouts,appNodeLabelExpression,amNodeLabelExpression,resourceInfo"
QUEUES_NAMED = 50
UNDECIDED = (ApplicationState.NEW, ApplicationState.NEW_SAVING, ApplicationState.SUBMITTED)


class Listing(NamedTuple):
    """Applications as JSON by id, so that only those of interest need be parsed."""

    reports: dict[str, dict[str, Any]]
    server_time: datetime

    def parse(self, application_id: str) -> Application:
        """One of the applications."""
        return Application.model_validate(self.reports[application_id])


class ResourceMgrDelegate(ClusterApi):
    """YARN's applications of any type, nodes and queues. `cluster.resource_manager` is one."""

    async def new_application(self) -> NewApplication:
        """Get an id to submit with."""
        try:
            reply = await self.service.request("POST", f"{ROOT}/apps/new-application")
        except RemoteError as error:
            raise self._refusal(error) from error
        return NewApplication.model_validate(await read_json(reply))

    async def submit_application(self, submission: ApplicationSubmission) -> Application:
        """Submit, and return once the scheduler has accepted the application.

        Submitting a known id again changes nothing, so a lost reply starts no second application.

        Raises:
            SubmissionError: YARN rejected it.
        """
        try:
            await self.service.request("POST", f"{ROOT}/apps", json=submission_body(submission))
        except RemoteError as error:
            if "is already present" not in error.detail:
                raise self._refusal(error) from error
        for pause in pauses(120):
            app = await self.get_application(submission.id)
            if app.state is ApplicationState.FAILED and not app.launch_time:
                raise await self._rejection(app)
            if app.state not in UNDECIDED:
                return app
            await asyncio.sleep(pause)
        raise UnreachableError(f"The ResourceManager has not decided on {app.id} in two minutes.")

    async def get_application(self, application_id: str) -> Application:
        """The report of one application.

        Raises:
            JobNotFoundError: The ResourceManager never knew it, or has forgotten it.
        """
        reply = await self._about(application_id, "GET", params={"deSelects": UNUSED})
        return Application.model_validate((await read_json(reply))["app"])

    async def get_applications(
        self,
        *,
        states: Iterable[str] = (),
        final_status: str | None = None,
        user: str | None = None,
        queue: str | None = None,
        name: str | None = None,
        types: Iterable[str] = (),
        tags: Iterable[str] = (),
        started_after: datetime | None = None,
        started_before: datetime | None = None,
        finished_after: datetime | None = None,
        finished_before: datetime | None = None,
        limit: int | None = None,
    ) -> list[Application]:
        """The applications that pass every filter. Within a list, any item may match."""
        listing = await self.list_reports(
            {
                "states": commas(states),
                "finalStatus": final_status and final_status.upper(),
                "user": user,
                "queue": queue,
                "name": name,
                "applicationTypes": commas(types),
                "applicationTags": commas(tags),
                "startedTimeBegin": milliseconds(started_after),
                "startedTimeEnd": milliseconds(started_before),
                "finishedTimeBegin": milliseconds(finished_after),
                "finishedTimeEnd": milliseconds(finished_before),
                "limit": limit,
            }
        )
        return await parse_each(Application, listing.reports.values())

    async def get_application_attempts(self, application_id: str) -> list[ApplicationAttempt]:
        """Each try at running an application's master, oldest first."""
        reply = await read_json(await self._about(application_id, "GET", "/appattempts"))
        return await parse_each(ApplicationAttempt, as_list(reply["appAttempts"], "appAttempt"))

    async def get_containers(self, application_id: str) -> list[Container]:
        """The containers that an application is running now."""
        attempts = await self.get_application_attempts(application_id)
        if not attempts:
            return []
        part = f"/appattempts/{attempts[-1].id}/containers"
        reply = await read_json(await self._about(application_id, "GET", part))
        return await parse_each(Container, as_list(reply.get("containers", reply), "container"))

    async def signal_container(
        self,
        container_id: str,
        command: Literal["OUTPUT_THREAD_DUMP", "GRACEFUL_SHUTDOWN", "FORCEFUL_SHUTDOWN"],
    ) -> None:
        """Have a container's JVM write its threads to stdout, or stop the container."""
        path = f"{ROOT}/containers/{segment(container_id)}/signal/{segment(command)}"
        await self.service.request("POST", path)

    async def list_reports(self, filters: Params, *, retry: bool = True) -> Listing:
        """`GET /apps` with Hadoop's own parameters."""
        reply = await self.service.request(
            "GET", f"{ROOT}/apps", params={**filters, "deSelects": UNUSED}, retry=retry
        )
        reports = as_list((await read_json(reply)).get("apps"), "app")
        return Listing({report["id"]: report for report in reports}, server_time(reply))

    async def kill_application(self, application_id: str) -> Application:
        """Kill, and return the final report. One that has already ended is left as it is."""
        for pause in pauses(60):
            await self._about(application_id, "PUT", "/state", json={"state": "KILLED"})
            app = await self.get_application(application_id)
            if app.has_ended:
                return app
            await asyncio.sleep(pause)
        raise UnreachableError(f"{application_id} was told to stop, and has not within a minute.")

    async def set_priority(self, application_id: str, priority: int) -> int:
        """Ask for a priority, and return the one given: the cluster may cap it."""
        reply = await self._about(application_id, "PUT", "/priority", json={"priority": priority})
        return int((await read_json(reply))["priority"])

    async def move_to_queue(self, application_id: str, queue: str) -> None:
        """Move an application that has not ended."""
        try:
            await self._about(application_id, "PUT", "/queue", json={"queue": queue})
        except RemoteError as error:
            # For a queue that does not exist, the reply gives no reason at all.
            refusal = f"{application_id} was not moved to {queue!r}: {error}."
            error.args = (f"{refusal} {await self._queue_advice()}".strip(),)
            raise

    async def get_expiry(self, application_id: str) -> datetime | None:
        """When the application's lifetime runs out, if it has one."""
        reply = await read_json(await self._about(application_id, "GET", "/timeouts/LIFETIME"))
        expiry = reply["timeout"]["expiryTime"]
        return None if expiry == "UNLIMITED" else datetime.fromisoformat(expiry)

    async def set_lifetime(self, application_id: str, seconds: float) -> None:
        """Have YARN kill the application if it is still there `seconds` after its submission."""
        app = await self.get_application(application_id)
        if app.has_ended or not app.started_time:
            return
        # YARN takes a moment by its own clock, and refuses one that has passed.
        seconds = max(seconds, app.elapsed_time / 1000 + 2)
        expiry = (app.started_time + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%f")
        timeout = {"type": "LIFETIME", "expiryTime": f"{expiry[:-3]}+0000"}
        await self._about(application_id, "PUT", "/timeout", json={"timeout": timeout})

    async def _about(
        self, application_id: str, method: str, part: str = "", **arguments: Any
    ) -> httpx.Response:
        """A request about one application."""
        path = f"{ROOT}/apps/{segment(application_id)}{part}"
        for confirmed in (False, True):
            try:
                return await self.service.request(method, path, **arguments)
            except RemoteError as error:
                if error.exception != "NotFoundException" or "not found" not in error.detail:
                    raise
                # An RM that is still recovering its applications answers 404 too.
                if not confirmed:
                    await self.service.call(self._check_active)
        raise JobNotFoundError(f"The ResourceManager does not know {application_id}.")

    async def _check_active(self, base: str) -> None:
        reply = await self.service.session.send("GET", self.service.url_of(base, f"{ROOT}/info"))
        if (await read_json(reply))["clusterInfo"]["haState"] != "ACTIVE":
            raise UnreachableError(f"{base} is not active yet")

    async def _rejection(self, app: Application) -> SubmissionError:
        reason = app.diagnostics.strip().rstrip(".")
        advice = token_advice(reason) or rejection_advice(reason)
        if WRONG_QUEUE.search(reason):
            advice = await self._queue_advice() or advice
        elif (unrenewed := UNRENEWED.search(reason)) and (
            principal := await self.get_setting(RM_PRINCIPAL)
        ):
            known = (await self.get_setting("dfs.nameservices")).replace(",", " ").split()
            advice = renewal_advice(unrenewed, principal, known)
        return SubmissionError(printable(f"YARN rejected {app.id}: {reason}. {advice}".strip()))

    async def _queue_advice(self) -> str:
        try:
            queues = (await self.get_root_queue()).descendants()
        except RequestError:
            return ""
        usable = [queue.path for queue in queues if queue.state == "RUNNING" and not queue.children]
        return printable(f"Set queue= to one of: {', '.join(usable[:QUEUES_NAMED])}.")

    def _refusal(self, error: RemoteError) -> Exception:
        if error.status not in (httpx.codes.BAD_REQUEST, httpx.codes.FORBIDDEN):
            return error
        message = f"YARN refused the submission: {error.detail} {rejection_advice(error.detail)}"
        return SubmissionError(printable(message.strip()))


def milliseconds(moment: datetime | None) -> int | None:
    """A time as YARN's filters take it."""
    return int(moment.timestamp() * 1000) if moment else None

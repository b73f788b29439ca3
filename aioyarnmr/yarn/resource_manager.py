"""The ResourceManager's REST API."""

import asyncio
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import quote

import httpx

from aioyarnmr.concurrency import backoff
from aioyarnmr.errors import (
    Advice,
    AuthenticationError,
    JobNotFoundError,
    RemoteError,
    RequestError,
    SubmissionError,
    UnreachableError,
    UnsupportedError,
)
from aioyarnmr.http.connections import RENEWED_TOKEN_HEADER
from aioyarnmr.http.replies import read_json, server_time
from aioyarnmr.http.service import Service
from aioyarnmr.http.session import Params
from aioyarnmr.models.applications import (
    Application,
    ApplicationAttempt,
    ApplicationState,
    ApplicationSubmission,
    Container,
    NewApplication,
)
from aioyarnmr.models.cluster import ClusterInfo, ClusterMetrics, Node, Queue, root_queue
from aioyarnmr.models.credentials import Token
from aioyarnmr.models.reply import Reply, as_list, as_text
from aioyarnmr.text import printable
from aioyarnmr.yarn.rejections import (
    UNRENEWED,
    WRONG_QUEUE,
    rejection_advice,
    renewal_advice,
    token_advice,
)

# Parts of a report that are not in `Application`, and make up two thirds of its size.
UNUSED = "resourceRequests,timeouts,resourceInfo"
QUEUES_NAMED = 50
UNDECIDED = (ApplicationState.NEW, ApplicationState.NEW_SAVING, ApplicationState.SUBMITTED)
ROOT = "/ws/v1/cluster"
RM_PRINCIPAL = "yarn.resourcemanager.principal"

R = TypeVar("R", bound=Reply)


class Listing(NamedTuple):
    """Applications as JSON by id, so that only those of interest need be parsed."""

    reports: dict[str, dict[str, Any]]
    server_time: datetime

    def parse(self, application_id: str) -> Application:
        """One of the applications."""
        return Application.model_validate(self.reports[application_id])


class ResourceMgrDelegate:
    """YARN's applications of any type, nodes and queues. `cluster.resource_manager` is one."""

    def __init__(self, service: Service) -> None:
        self.service = service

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
        for pause in backoff(120):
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
        # Before Hadoop 3.3 the filter by name is ignored.
        reports = listing.reports.values()
        named = (each for each in reports if not name or as_text(each["name"]) == name)
        return await parse_each(Application, named)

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
        await self._post_if_known("signalling a container", path)

    async def list_reports(self, filters: Params, *, retry: bool = True) -> Listing:
        """`GET /apps` with Hadoop's own parameters."""
        reply = await self.service.request(
            "GET", f"{ROOT}/apps", params={**filters, "deSelects": UNUSED}, retry=retry
        )
        reports = as_list((await read_json(reply)).get("apps"), "app")
        return Listing({report["id"]: report for report in reports}, server_time(reply))

    async def kill_application(self, application_id: str) -> Application:
        """Kill, and return the final report. One that has already ended is left as it is."""
        for pause in backoff(60):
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
            error.reword(refusal, await self._queue_advice())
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

    async def get_info(self) -> ClusterInfo:
        """The ResourceManager's version and state."""
        # A standby answers /info for itself, but sends the caller of the root on.
        return ClusterInfo.model_validate((await self.service.get_json(ROOT))["clusterInfo"])

    async def get_urls(self) -> list[str]:
        """The web address of each ResourceManager that is known."""
        return list(await self.service.urls())

    async def get_user(self) -> str | None:
        """Who the ResourceManager takes the caller for, if it tells.

        Raises:
            AuthenticationError: It takes them for somebody else, and so would their jobs.
        """
        try:
            reply = await self.service.get_json(f"{ROOT}/userinfo")
        except RemoteError:
            return None
        seen, session = (
            reply.get("clusterUserInfo", reply).get("requestedUser"),
            self.service.session,
        )
        if seen != session.user and not session.login.needs_proof:
            raise AuthenticationError(
                f"The ResourceManager takes {session.user} for {seen}.",
                "Its hadoop.http.filter.initializers must hold an authentication filter.",
            )
        return str(seen)

    async def get_setting(self, key: str) -> str:
        """One of the ResourceManager's own settings, or `""` if it has none or will not tell."""
        try:
            reply = await self.service.get_json("/conf", {"name": key})
            return str(reply["property"]["value"]).strip()
        except (RemoteError, KeyError):
            return ""

    async def get_metrics(self) -> ClusterMetrics:
        """The cluster's totals."""
        reply = await self.service.get_json(f"{ROOT}/metrics")
        return ClusterMetrics.model_validate(reply["clusterMetrics"])

    async def get_application_statistics(
        self, application_type: str | None = None
    ) -> dict[ApplicationState, int]:
        """How many applications, of one type or of all, are in each state."""
        params = {"applicationTypes": application_type}
        reply = await self.service.get_json(f"{ROOT}/appstatistics", params)
        items = as_list(reply["appStatInfo"], "statItem")
        return {ApplicationState(item["state"]): item["count"] for item in items}

    async def get_nodes(self, states: Iterable[str] = ()) -> list[Node]:
        """The nodes, or those in any of `states`, such as `RUNNING`, `UNHEALTHY` or `LOST`."""
        reply = await self.service.get_json(f"{ROOT}/nodes", {"states": commas(states)})
        return await parse_each(Node, as_list(reply.get("nodes"), "node"))

    async def get_node(self, node_id: str) -> Node:
        """One node, by its `host:port` id."""
        reply = await self.service.get_json(f"{ROOT}/nodes/{segment(node_id)}")
        return Node.model_validate(reply["node"])

    async def update_node_resource(self, node_id: str, *, memory_mb: int, vcores: int) -> None:
        """Change what a node offers, as an administrator. Running containers are left alone."""
        option = {"resource": {"memory": memory_mb, "vCores": vcores}, "overCommitTimeout": -1}
        path = f"{ROOT}/nodes/{segment(node_id)}/resource"
        await self._post_if_known("resizing a node", path, option)

    async def get_root_queue(self) -> Queue:
        """The scheduler's tree of queues."""
        reply = await self.service.get_json(f"{ROOT}/scheduler")
        return root_queue(reply["scheduler"]["schedulerInfo"])

    async def has_queue_access(self, queue: str, operation: str = "SUBMIT_APPLICATIONS") -> bool:
        """Whether this user may `SUBMIT_APPLICATIONS` to a queue, or `ADMINISTER_QUEUE`."""
        params = {"user": self.service.session.user, "queue-acl-type": operation}
        path, xml = f"{ROOT}/queues/{segment(queue)}/access", {"Accept": "application/xml"}
        # Hadoop 3.5 cannot write this reply as JSON.
        reply = await self.service.request("GET", path, params=params, headers=xml)
        return b"<allowed>true</allowed>" in reply.content

    async def get_delegation_token(self, renewer: str) -> Token:
        """A token that stands in for this user's Kerberos ticket at the ResourceManager."""
        reply = await self._about_token("POST", json={"renewer": renewer})
        return Token.from_url_string((await read_json(reply))["token"])

    async def renew_delegation_token(self, token: Token) -> datetime:
        """As its renewer, make a token last longer, and return when it will now expire."""
        reply = await read_json(await self._about_token("POST", "/expiration", token))
        return datetime.fromtimestamp(int(reply["expiration-time"]) / 1000, UTC)

    async def cancel_delegation_token(self, token: Token) -> None:
        """As its owner or renewer, make a token worthless."""
        await self._about_token("DELETE", token=token)

    async def _post_if_known(self, action: str, path: str, json: object = None) -> None:
        try:
            await self.service.request("POST", path, json=json)
        except RemoteError as error:
            if error.status == httpx.codes.NOT_FOUND and not error.exception:
                raise UnsupportedError(
                    f"This ResourceManager has no call for {action}. Hadoop 3.3 and later have one."
                ) from error
            raise

    async def _about_token(
        self, method: str, part: str = "", token: Token | None = None, json: object = None
    ) -> httpx.Response:
        headers = {RENEWED_TOKEN_HEADER: token.to_url_string()} if token else {}
        try:
            path = f"{ROOT}/delegation-token{part}"
            return await self.service.request(method, path, headers=headers, json=json)
        except RemoteError as error:
            if "Delegation token operations" in error.detail:
                raise UnsupportedError(
                    f"This takes a Kerberos ticket, on a cluster that asks for one: {error.detail}"
                ) from error
            raise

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
                # A ResourceManager that is still recovering its applications answers 404 too.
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
        return SubmissionError(printable(f"YARN rejected {app.id}: {reason}."), advice)

    async def _queue_advice(self) -> str:
        try:
            queues = (await self.get_root_queue()).descendants()
        except RequestError:
            return ""
        usable = [queue.id for queue in queues if queue.state == "RUNNING" and not queue.children]
        return Advice("Set {queue=} to one of: {}.", printable(", ".join(usable[:QUEUES_NAMED])))

    def _refusal(self, error: RemoteError) -> Exception:
        if error.status not in (httpx.codes.BAD_REQUEST, httpx.codes.FORBIDDEN):
            return error
        problem = printable(f"YARN refused the submission: {error.detail}".strip())
        return SubmissionError(problem, rejection_advice(error.detail))


def milliseconds(moment: datetime | None) -> int | None:
    """A time as YARN's filters take it."""
    return int(moment.timestamp() * 1000) if moment else None


async def parse_each(model: type[R], items: Iterable[Any]) -> list[R]:
    """Typed replies from a list that may be too long to parse in one turn of the loop."""
    parsed = []
    for item in items:
        parsed.append(model.model_validate(item))
        await asyncio.sleep(0)
    return parsed


def commas(items: Iterable[str]) -> str | None:
    """A list as YARN's filters take it."""
    return (items if isinstance(items, str) else ",".join(items)) or None


def segment(text: str) -> str:
    """`text` as one part of a URL's path."""
    return quote(text, safe="") if text.strip(".") else "%2E" * len(text)


def submission_body(submission: ApplicationSubmission) -> dict[str, Any]:
    """`submission` as the body of `POST /apps`."""
    resources = {
        name: {
            "resource": resource.uri,
            "type": resource.type,
            "visibility": resource.visibility,
            "size": resource.size,
            "timestamp": resource.timestamp,
        }
        for name, resource in submission.resources.items()
    }
    body = {
        "application-id": submission.id,
        "application-name": submission.name,
        "application-type": submission.type,
        "application-tags": {"tag": list(submission.tags)},
        "queue": submission.queue,
        "priority": submission.priority,
        "max-app-attempts": submission.max_attempts,
        "resource": {"memory": submission.memory_mb, "vCores": submission.vcores},
        "app-node-label-expression": submission.node_label_expression,
        "am-container-node-label-expression": submission.am_node_label_expression,
        "reservation-id": submission.reservation_id,
        "cancel-tokens-when-complete": submission.cancel_tokens_when_complete,
        "am-container-spec": {
            "commands": {"command": submission.command},
            "local-resources": _entries(resources),
            "environment": _entries(submission.environment),
            "application-acls": _entries(submission.acls),
            "credentials": {
                "tokens": _encoded(submission.tokens),
                "secrets": _encoded(submission.secrets),
            },
        },
    }
    return {name: value for name, value in body.items() if value is not None}


def _entries(mapping: Mapping[str, Any]) -> dict[str, Any]:
    # A plain JSON object would be accepted, and silently dropped.
    return {"entry": [{"key": key, "value": value} for key, value in mapping.items()]}


def _encoded(mapping: Mapping[str, bytes]) -> dict[str, Any]:
    return _entries({key: urlsafe_b64encode(raw).decode() for key, raw in mapping.items()})

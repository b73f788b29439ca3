"""Finding the logs of any application: on the nodes while it runs, and on HDFS afterwards."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

from aioyarnmr.concurrency import backoff, map_bounded
from aioyarnmr.errors import Advice, JobNotFoundError, LogNotFoundError, RemoteError, RequestError
from aioyarnmr.models.applications import Application, ContainerLog
from aioyarnmr.models.reply import as_list, as_text
from aioyarnmr.yarn.logs import AGGREGATION_SECONDS, Placement
from aioyarnmr.yarn.resource_manager import segment
from aioyarnmr.yarn.servers import Servers

logger = logging.getLogger(__name__)


async def list_application_logs(servers: Servers, application_id: str) -> list[ContainerLog]:
    """The logs of every container that a server can name, in order of container and name."""
    app, places = None, []
    with suppress(JobNotFoundError):
        app = await servers.resource_manager.get_application(application_id)
        places = await _known_containers(servers, app)
    if app and not places:
        raise LogNotFoundError(
            f"{application_id} has not been given a container, so it has no logs."
        )
    if app:
        app = await _wait_for_aggregation(servers, app)
    failures: list[RequestError] = []

    async def of_node(place: Placement) -> list[ContainerLog]:
        path = f"/ws/v1/node/containers/{segment(place.container_id)}/logs"
        try:
            return _parse(await servers.node(place.node).get_json(path, retry=False), place.node)
        except RequestError as error:
            failures.append(error)
            return []

    aggregated = []
    try:
        query = {"appid": application_id}
        path = "/ws/v1/history/aggregatedlogs"
        aggregated = _parse(await servers.history.get_json(path, query, retry=False), "")
    except RequestError as error:
        # The logs of an application that has ended would pass for whole without these.
        if app and app.log_aggregation_status == "SUCCEEDED":
            advice = Advice(
                "They are read through a history server of Hadoop 3.3 or later: {history=}."
            )
            error.reword(f"The logs of {application_id} cannot be listed. {error.problem}", advice)
            raise
        failures.append(error)
    if app and app.log_aggregation_status == "SUCCEEDED":
        places = []
    on_nodes = [log for logs in await map_bounded(of_node, places) for log in logs]
    found = {(log.container_id, log.name): log for log in [*on_nodes, *aggregated]}
    unanswered = [error for error in failures if not isinstance(error, RemoteError)]
    if unanswered and not found:
        raise unanswered[-1]
    if not found:
        raise LogNotFoundError(
            f"No server has logs of {application_id}. {failures[0] if failures else ''}".strip(),
            Advice(
                "Nodes keep them for only a few hours unless yarn.log-aggregation-enable is on."
            ),
        )
    for failure in unanswered:
        logger.warning("Some logs of %s may be missing: %s", application_id, failure)
    if app and app.log_aggregation_status in ("FAILED", "TIME_OUT", "RUNNING_WITH_FAILURE"):
        logger.warning("Some logs of %s may be missing: not every node aggregated its own.", app.id)
    return [found[key] for key in sorted(found)]


async def _known_containers(servers: Servers, app: Application) -> list[Placement]:
    """YARN remembers each ApplicationMaster's container, and the others only while they run."""
    yarn = servers.resource_manager
    attempts = await yarn.get_application_attempts(app.id)
    places = {each.container_id: each.node_http_address for each in attempts if each.container_id}
    if places and not app.has_ended:
        places |= {each.id: each.node_http_address for each in await yarn.get_containers(app.id)}
    return [Placement(name, node.rpartition("://")[2]) for name, node in places.items()]


async def _wait_for_aggregation(servers: Servers, app: Application) -> Application:
    """Nodes take some seconds to move an ended application's logs to HDFS."""
    age = time.time() - app.finished_time.timestamp() if app.finished_time else 0
    for pause in backoff(max(AGGREGATION_SECONDS - age, 0)):
        if not (app.has_ended and app.log_aggregation_status in ("NOT_START", "RUNNING")):
            break
        await asyncio.sleep(max(pause, 0.2))
        app = await servers.resource_manager.get_application(app.id)
    return app


def _parse(reply: dict[str, Any], node_address: str) -> list[ContainerLog]:
    return [
        ContainerLog(
            container_id=container["containerId"],
            name=as_text(file["fileName"]),
            size=int(file["fileSize"]),
            modified=as_text(file.get("lastModifiedTime")),
            node=as_text(container.get("nodeId")),
            node_http_address=node_address,
            is_aggregated=container.get("logAggregationType") == "AGGREGATED",
        )
        for container in as_list(reply.get("containerLogsInfoes", reply), "containerLogsInfo")
        for file in as_list(container, "containerLogInfo")
    ]

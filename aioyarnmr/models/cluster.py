"""A cluster's nodes, queues and totals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from aioyarnmr.models.reply import Moment, Reply, Text, as_list, as_text


class ClusterInfo(Reply):
    """The ResourceManager's own state."""

    id: int
    started_on: Moment = None
    state: str
    ha_state: str = ""
    hadoop_version: Text = ""


class ClusterMetrics(Reply):
    """The totals of a cluster's applications, memory, cores, containers and nodes."""

    apps_submitted: int = 0
    apps_pending: int = 0
    apps_running: int = 0
    apps_completed: int = 0
    apps_failed: int = 0
    apps_killed: int = 0
    total_mb: int = Field(0, alias="totalMB")
    allocated_mb: int = Field(0, alias="allocatedMB")
    reserved_mb: int = Field(0, alias="reservedMB")
    available_mb: int = Field(0, alias="availableMB")
    total_vcores: int = Field(0, alias="totalVirtualCores")
    allocated_vcores: int = Field(0, alias="allocatedVirtualCores")
    reserved_vcores: int = Field(0, alias="reservedVirtualCores")
    available_vcores: int = Field(0, alias="availableVirtualCores")
    containers_allocated: int = 0
    containers_reserved: int = 0
    containers_pending: int = 0
    total_nodes: int = 0
    active_nodes: int = 0
    lost_nodes: int = 0
    unhealthy_nodes: int = 0
    decommissioning_nodes: int = 0
    decommissioned_nodes: int = 0
    rebooted_nodes: int = 0
    shutdown_nodes: int = 0


class Node(Reply):
    """A NodeManager: what Java's `Cluster` calls a task tracker."""

    id: str
    state: str
    host: Text = Field("", alias="nodeHostName")
    http_address: str = Field("", alias="nodeHTTPAddress")
    rack: Text = ""
    version: Text = ""
    labels: tuple[Text, ...] = Field((), alias="nodeLabels")
    health_report: Text = ""
    last_health_update: Moment = None
    containers: int = Field(0, alias="numContainers")
    used_mb: int = Field(0, alias="usedMemoryMB")
    available_mb: int = Field(0, alias="availMemoryMB")
    used_vcores: int = Field(0, alias="usedVirtualCores")
    available_vcores: int = Field(0, alias="availableVirtualCores")


@dataclass(frozen=True, kw_only=True)
class Queue:
    """A queue, under any of YARN's schedulers.

    Attributes:
        path: Its full name, such as `root.default`.
        state: `RUNNING`, or `STOPPED` or `DRAINING` if it takes no new jobs.
        capacity: The part of the cluster that it is promised, from 0 to 1.
        max_capacity: The part that it may grow to.
        used_capacity: The part that it uses now.
        applications: How many applications run or wait in it and below it.
        default_priority: The priority of a job that asks for none.
        children: The queues directly below it. Jobs go only to a queue that has none.
        takes_path: Whether the scheduler knows it by its path. Before Hadoop 3.3, the
            CapacityScheduler knows only its name.
    """

    path: str
    state: str = "RUNNING"
    capacity: float = 1.0
    max_capacity: float = 1.0
    used_capacity: float = 0.0
    applications: int = 0
    default_priority: int = 0
    children: tuple["Queue", ...] = ()
    takes_path: bool = True

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self.path.rpartition(".")[2]

    @property
    def id(self) -> str:
        """What to give a job as its `queue`."""
        return self.path if self.takes_path else self.name

    def descendants(self) -> Iterator["Queue"]:
        """Every queue below this one, parents first."""
        for child in self.children:
            yield child
            yield from child.descendants()


def root_queue(scheduler: dict[str, Any]) -> Queue:
    """The tree of queues in a `schedulerInfo`."""
    if "rootQueue" in scheduler:
        return _fair(scheduler["rootQueue"])
    if "queueName" in scheduler:
        return _capacity(scheduler, "")
    used = scheduler.get("usedCapacity", 0.0)
    only = Queue(path="default", state=scheduler.get("qstate", "RUNNING"), used_capacity=used)
    return Queue(path="root", used_capacity=used, children=(only,))


def _capacity(queue: dict[str, Any], parent: str) -> Queue:
    path = parent + as_text(queue["queueName"])
    children = tuple(_capacity(each, f"{path}.") for each in as_list(queue.get("queues"), "queue"))
    return Queue(
        path=path,
        state=queue.get("state", "RUNNING"),
        capacity=float(queue.get("absoluteCapacity", 100)) / 100,
        max_capacity=float(queue.get("absoluteMaxCapacity", 100)) / 100,
        used_capacity=float(queue.get("absoluteUsedCapacity", queue["usedCapacity"])) / 100,
        applications=queue.get("numApplications", sum(each.applications for each in children)),
        default_priority=int(queue.get("defaultPriority", 0)),
        children=children,
        takes_path="queuePath" in queue,
    )


def _fair(queue: dict[str, Any]) -> Queue:
    def share(key: str) -> float:
        return float(min(queue[key]["memory"] / (queue["clusterResources"]["memory"] or 1), 1))

    children = tuple(map(_fair, as_list(queue.get("childQueues"), "queue")))
    own = queue.get("numActiveApps", 0) + queue.get("numPendingApps", 0)
    return Queue(
        path=queue["queueName"],
        capacity=share("steadyFairResources"),
        max_capacity=share("maxResources"),
        used_capacity=share("usedResources"),
        applications=own + sum(each.applications for each in children),
        children=children,
    )

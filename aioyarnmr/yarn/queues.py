"""The queues of the capacity, fair and FIFO schedulers, each from its own JSON."""

from typing import Any

from aioyarnmr.models.cluster import Queue
from aioyarnmr.models.reply import as_list, as_text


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
        children=children,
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

"""The queues of schedulers that the sandbox does not run."""

from aioyarnmr.models.cluster import root_queue


def fair_queue(name, share, **more):
    sizes = {"clusterResources": 1000, "steadyFairResources": share, "usedResources": 100}
    resources = {key: {"memory": mb} for key, mb in {**sizes, "maxResources": 2**31 - 1}.items()}
    return {"queueName": name, **resources, **more}


def test_the_fair_scheduler():
    leaf = fair_queue("root.etl", 250, numActiveApps=1, numPendingApps=2)
    root = root_queue({"rootQueue": fair_queue("root", 1000, childQueues={"queue": [leaf]})})
    (etl,) = root.descendants()
    assert (etl.name, etl.capacity, etl.max_capacity, etl.used_capacity) == ("etl", 0.25, 1, 0.1)
    assert root.applications == 3


def test_the_fifo_scheduler():
    root = root_queue({"type": "fifoScheduler", "usedCapacity": 0.5, "qstate": "RUNNING"})
    assert [(queue.name, queue.used_capacity) for queue in root.children] == [("default", 0.5)]

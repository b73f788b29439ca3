"""Functions for nodes that have nothing but the packages that a table brings."""


def as_seen(row):
    """A mapper whose output shows the types of what it was given."""
    yield None, repr(row)


def copy(row):
    yield None, row


def order(row):
    yield row["shop"], ("order", row["cents"])


def shop(row):
    yield row["shop"], ("shop", row["town"])


def join(shop, values):
    values = list(values)
    town = next((value for kind, value in values if kind == "shop"), None)
    cents = sum(value for kind, value in values if kind == "order")
    yield None, {"shop": shop, "town": town, "cents": cents}


def total(batch):
    import pyarrow.compute

    yield None, {"rows": len(batch), "sum": pyarrow.compute.sum(batch["n"]).as_py()}


def fail_at_first(row, task):
    """The first attempt writes its files, and then fails before Hadoop commits them."""
    import atexit
    import os

    if task.attempt_id.endswith("_0"):
        atexit.register(os._exit, 1)
        row = {**row, "key": "failed"}
    yield None, row


def nothing(record):
    return []


def by_line(line):
    yield None, {"n": float(line) if "." in line else int(line)}

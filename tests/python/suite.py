"""Jobs as users write them, their inputs, and what plain Python makes of the same data."""

import bz2
import gzip
import heapq
import json
import random
from collections import Counter, defaultdict
from datetime import date

from aioyarnmr import Task

_random = random.Random(4)
_WORDS = ["the", "of", "café", "日本", "a\0b", '"quoted"', "back\\slash", *map(str, range(40))]
LINES = [" ".join(_random.choices(_WORDS, k=_random.randrange(8))) for _ in range(600)]
BOOKS = {"plain.txt": LINES[:300], "old.txt.bz2": LINES[300:]}
USERS = [{"id": number, "name": f"user\t{number}"} for number in range(-2, 12)]
ORDERS = [{"user": float(_random.randrange(-4, 12)), "item": n} for n in range(60)]
CLICKS = [(_random.choice("abcdefg"), at) for at in _random.sample(range(-500, 3000), 300)]
ROWS = ["keep\ta\t", "drop", "keep é", "", "keep\t\tb"]

FILES = {
    "books/plain.txt": "\r\n".join(BOOKS["plain.txt"]).encode("utf-8-sig"),
    "books/old.txt.bz2": bz2.compress("\r".join(BOOKS["old.txt.bz2"]).encode()),
    "all.txt.gz": gzip.compress("\n".join(LINES).encode("utf-8-sig")),
    "shop.jsonl": "\r\n\r\n".join(map(json.dumps, ORDERS + USERS)).encode("utf-8-sig"),
    "clicks.txt": "".join(f"{user} {at}\n" for user, at in CLICKS).encode(),
    "rows.tsv": "\n".join(ROWS).encode(),
    "raw.bin": b"\xff\0\r\n\ta\rb\n",
    "empty.txt": b"",
}


def words(line, task: Task):
    task.count("lines")
    for word in line.split():
        yield word, 1


def total(key, counts):
    yield key, sum(counts)


def postings(line, task: Task):
    for word in line.split():
        yield word, task.input_file.rpartition("/")[2]


def distinct(word, files, task: Task):
    assert task.input_file is None
    yield word, set(files)


def by_user(record):
    yield (record["id"], 0) if "id" in record else (record["user"], 1), record


def join(user, records):
    name = None
    for record in records:
        if "name" in record:
            name = record["name"]
        elif name:
            yield (name, record["item"]), {"user": record["user"], "on": date(2024, 2, 29)}


def by_time(line):
    user, at = line.split()
    yield (user, int(at)), int(at)


def sessions(user, times):
    session = []
    for at in times:
        if session and at - session[-1] > 60:
            yield user, session
            session.clear()
        session.append(at)
    yield user, session


def ranked(word, count):
    yield None, (count, word)


def best(key, entries):
    for entry in heapq.nlargest(5, entries):
        yield key, entry


def kept(line):
    if line.startswith("keep"):
        yield line, None


def raw(line):
    yield line, len(line)


# Each job is a list of steps. A step with no inputs reads the output of the one before.
JOBS = {
    "top-k": [
        {"inputs": ["all.txt.gz"], "mapper": words, "combiner": total, "reducer": total},
        {"read_as": "pairs", "mapper": ranked, "combiner": best, "reducer": best},
    ],
    "inverted index": [{"inputs": ["books"], "mapper": postings, "reducer": distinct}],
    "join": [
        {
            "inputs": ["shop.jsonl"],
            "read_as": "json",
            "mapper": by_user,
            "reducer": join,
            "secondary_sort": True,
        }
    ],
    "sessions": [
        {
            "inputs": ["clicks.txt"],
            "mapper": by_time,
            "reducer": sessions,
            "secondary_sort": True,
            "num_reduce_tasks": 2,
        }
    ],
    "filter": [{"inputs": ["rows.tsv"], "mapper": kept, "write_as": "text"}],
    "bytes": [{"inputs": ["raw.bin"], "mapper": raw, "read_as": "bytes"}],
    "empty input": [{"inputs": ["empty.txt"], "mapper": words, "reducer": total}],
}


def expected():
    """For each job, the pairs of each step."""
    counts = Counter(word for line in LINES for word in line.split())
    top = sorted(([count, word] for word, count in counts.items()), reverse=True)[:5]
    index = defaultdict(set)
    for name, lines in BOOKS.items():
        for word in " ".join(lines).split():
            index[word].add(name)
    joined = [
        ((user["name"], order["item"]), {"user": order["user"], "on": date(2024, 2, 29)})
        for user in USERS
        for order in ORDERS
        if order["user"] == user["id"]
    ]
    visits = []
    for user, at in sorted(CLICKS):
        if not visits or visits[-1][0] != user or at - visits[-1][1][-1] > 60:
            visits.append((user, []))
        visits[-1][1].append(at)
    return {
        "top-k": [list(counts.items()), [(None, entry) for entry in top]],
        "inverted index": [list(index.items())],
        "join": [joined],
        "sessions": [visits],
        "filter": [[row.partition("\t")[::2] for row in ROWS if row.startswith("keep")]],
        "bytes": [[(b"\xff\0\r", 3), (b"\ta\rb", 4)]],
        "empty input": [[]],
    }

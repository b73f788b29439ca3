"""The mappers and reducers that aioyarnmr and mrjob both run."""

from itertools import pairwise


def words(line):
    for word in line.split():
        yield word, 1


def words_with_arrow(lines):
    import pyarrow as pa
    from pyarrow import compute

    counts = compute.ascii_split_whitespace(pa.array(lines)).flatten().value_counts()
    yield from zip(*(each.to_pylist() for each in counts.flatten()), strict=True)


def neighbours(line):
    for pair in pairwise(word[:2] for word in line.split()):
        yield pair, 1


def total(key, counts):
    yield key, sum(counts)


def places(line):
    for place, word in enumerate(line.split()):
        yield word, {"place": place, "line": len(line)}


def furthest(word, seen):
    yield word, max((each["place"], each["line"]) for each in seen)


def whole_lines(line):
    yield line[:2], line


def size(key, lines):
    yield key, sum(map(len, lines))


JOBS = {
    "combined": {"mapper": words, "combiner": total, "reducer": total},
    "arrow": {
        "mapper": words_with_arrow,
        "batch_size": 200_000,
        "combiner": total,
        "reducer": total,
    },
    "uncombined": {"mapper": words, "reducer": total},
    "tuple-keys": {"mapper": neighbours, "combiner": total, "reducer": total},
    "dict-values": {"mapper": places, "reducer": furthest},
    "large-values": {"mapper": whole_lines, "reducer": size},
}

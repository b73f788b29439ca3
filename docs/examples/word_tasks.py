"""A word count for `aioyarnmr run`."""


def mapper(line, task):
    task.count("Lines")
    for word in line.split():
        yield word.lower(), 1


def reducer(word, counts):
    yield word, sum(counts)


combiner = reducer

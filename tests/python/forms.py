"""A script with each form of definition. It runs them here and in a task, and prints both results.

python forms.py FOLDER INTERPRETER...
"""

import abc
import asyncio
import collections
import contextlib
import dataclasses
import datetime
import enum
import functools
import json
import logging
import os.path
import re
import sys
import typing
from dataclasses import InitVar, dataclass, field
from decimal import Decimal
from pathlib import Path

import httpx

from aioyarnmr import Cluster, Job, Task

T = typing.TypeVar("T")
UserId = typing.NewType("UserId", int)
CONSTANTS = [Path("/a/b"), re.compile("a+"), Decimal("1.5"), datetime.date(2024, 2, 29)]
LOG = logging.getLogger("forms")
double, halve, constant = (lambda x: x * 2), (lambda x: x / 2), (lambda: lambda: 7)
calls = 0


def factorial(n):
    global calls
    calls += 1
    return n * factorial(n - 1) if n else 1


def counter(step):
    total = 0

    def add(times=2, *, more=step):
        nonlocal total
        total += step * times + more
        return total if total > 20 else add()

    return add


def loudly(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments).upper()

    return wrapper


@loudly
def greet(name: str | None, client: httpx.Client | None = None) -> list[httpx.URL]:
    def inner(words: list[str] | None) -> dict[str, int]:
        return os.path.join(*words)  # noqa: PTH118

    @dataclass
    class Local:
        first: int | None
        shared: typing.ClassVar[dict[str, int]] = {}

    return f"{inner(['hello', name])!r:>12} {len(dataclasses.fields(Local))}"


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@functools.singledispatch
def kind(value):
    return "other"


@kind.register
def _(value: int):
    return "int"


@contextlib.contextmanager
def bracket(words):
    words.append("(")
    yield
    words.append(")")


def brackets():
    with (
        bracket(words := []),
        bracket(words),
    ):
        return [*words, Grid()[1:2, 3], Grid()[1, 2], Grid()[::2]]


class Grid:
    def __getitem__(self, index):
        return str(index)


class Shape(abc.ABC, typing.Generic[T]):
    sides = 0

    def __init__(self):
        self.__secret = "hidden"

    @abc.abstractmethod
    def area(self) -> T: ...

    def reveal(self):
        return next(self.__secret for _ in "a")

    @staticmethod
    def square():
        return Square(3)


@functools.total_ordering
class Square(Shape[int]):
    __slots__ = ("side",)

    def __init__(self, side):
        super().__init__()
        self.side = side

    def __lt__(self, other):
        return self.side < other.side

    def area(self):
        return self.side**2

    @property
    def label(self):
        return f"{type(self).__name__} of {self.sides}"

    @functools.cached_property
    def perimeter(self):
        return self.sides * self.side

    @classmethod
    def unit(cls):
        return cls(1)


Square.sides = 4


class Sized(typing.Protocol):
    def size(self) -> int: ...


class Box(Sized):
    def size(self):
        return 2


class RefusedError(ValueError):
    pass


class Colour(enum.Enum):
    RED = enum.auto()
    GREEN = enum.auto()
    CRIMSON = RED

    @classmethod
    def _missing_(cls, value):
        return cls.GREEN


class Planet(enum.Enum):
    EARTH = (6.0, 2.0)

    def __init__(self, mass, radius):
        self.mass, self.radius = mass, radius

    @property
    def density(self):
        return self.mass / self.radius


class Status(int, enum.Enum):
    FINE = (200, "fine")

    def __new__(cls, code, word):
        member = int.__new__(cls, code)
        member._value_ = word
        return member


class Size(enum.StrEnum):
    SMALL = enum.auto()


class Access(enum.IntFlag):
    READ = 1
    WRITE = 2


@dataclass(frozen=True, order=True, slots=True)
class Point:
    x: int
    y: int | None = 0


@dataclass
class Sale:
    price: Decimal
    tags: list[str] = field(default_factory=lambda: ["new"], repr=False)
    discount: InitVar[int] = 0
    where: Point | None = None
    client: httpx.Client | None = None
    currency: typing.ClassVar[str] = "EUR"

    def __post_init__(self, discount):
        self.price -= discount


@dataclass
class Refund(Sale):
    _: dataclasses.KW_ONLY
    reason: str
    colour: Colour = Colour.RED

    def __repr__(self):
        return f"{self.reason} {self.price} {self.currency} {self.colour.name}"


class Row(typing.NamedTuple):
    name: str
    score: float | None = 0.5

    def shout(self):
        return self.name.upper()


class Options(typing.TypedDict, total=False):
    depth: int | None


Pair = collections.namedtuple("Pair", "left right", defaults=[9])
NAMES = {Point(1, 2): "a", Colour.RED: "b", Row("r"): "c", Size.SMALL: "d", Access(3): "e"}


def raised(function):
    try:
        function()
    except Exception as error:
        return type(error).__name__


def refuse():
    raise RefusedError


FORMS = {
    "lambdas": lambda: [double(4), halve(4), constant()()],
    "recursion": lambda: [factorial(5), calls > 0],
    "closure": counter(3),
    "decorated": functools.partial(greet, "you"),
    "cached": lambda: [fibonacci(60), fibonacci.cache_info().currsize],
    "dispatch": lambda: [kind(1), kind("")],
    "newer syntax": brackets,
    "values": lambda: [*map(str, CONSTANTS), LOG.name, UserId(3)],
    "class": lambda: [Shape.square().area(), Square.unit().label, Square(2).perimeter],
    "method": Square(2).reveal,
    "abstract": lambda: [raised(Shape), Square(2) >= Square(1), Box().size(), raised(refuse)],
    "enum": lambda: [[each.name for each in Colour], Colour.CRIMSON.name, Colour(9).value],
    "enums": lambda: [Planet.EARTH.density, f"{Size.SMALL}", str(Size("small")), Access(3) & 2],
    "enum with data": lambda: [Status("fine") + 1, Status.FINE.value],
    "frozen": lambda: [repr(max(Point(1), Point(2))), raised(lambda: setattr(Point(1), "x", 2))],
    "fields": lambda: [repr(Sale(5, discount=1)), dataclasses.asdict(Sale(1, where=Point(1)))],
    "keywords": lambda: [repr(Refund(5, [], 2, reason="late")), raised(lambda: Refund(5))],
    "replace": lambda: repr(dataclasses.replace(Refund(5, reason="late"), colour=Colour.GREEN)),
    "tuples": lambda: [repr(Row("a")._replace(name="b")), Row("a").shout(), Pair(1)._asdict()],
    "dict": lambda: Options(depth=1),
    "keys": lambda: [NAMES[key] for key in (Point(1, 2), Colour(1), Row("r"), "small", 3)],
}


def mapper(line: str, task: Task):
    yield line, (json.dumps(FORMS[line]()), Point(1), Row("r"), Size.SMALL, Sale(2), Pair(1))


def reducer(name, values):
    [(result, *sent)] = values
    assert list(map(type, sent)) == [Point, Row, Size, Sale, Pair]
    assert sent == [Point(1), Row("r"), Size.SMALL, Sale(2), Pair(1)]
    yield name, result


async def main(folder, *pythons):
    results = {}
    async with Cluster.local() as cluster:
        await cluster.fs.write_bytes(f"{folder}/in", "\n".join(FORMS).encode())
        for number, python in enumerate(pythons):
            paths = {"inputs": [f"{folder}/in"], "output": f"{folder}/out{number}"}
            job = Job(cluster, **paths, mapper=mapper, reducer=reducer, python=python)
            await job.run()
            results[python] = {name: result async for name, result in job.results()}
    results["here"] = {name: json.dumps(form()) for name, form in FORMS.items()}
    print(json.dumps(results))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

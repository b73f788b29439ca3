import json
import pickle
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aioyarnmr.errors import OutputFormatError
from aioyarnmr.python.runtime.failures import BadPairError
from aioyarnmr.python.runtime.pairs import format_pair
from aioyarnmr.results import decode_lines

names = st.text().filter(lambda name: not name.startswith("!"))
plain_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda parts: st.lists(parts, max_size=3) | st.dictionaries(names, parts, max_size=3),
    max_leaves=6,
)


def round_trip(value):
    [(_, returned)] = decode_lines([format_pair("k", value).encode("ascii")], "pairs")
    return returned


@given(st.text(), plain_json)
def test_plain_values_are_written_as_any_json_reader_expects(key, value):
    line = format_pair(key, value)
    assert [json.loads(part) for part in line.split("\t")] == [key, value]
    assert repr(round_trip(value)) == repr(value)


@pytest.mark.parametrize(
    "value",
    [
        b"\0\xff\t\n",
        {(1, ("a", b"b"))},
        frozenset({frozenset({2})}),
        {1: "a", (2, 3): {None: [b""]}, 2.5: True},
        {"!bytes": "an ordinary string"},
        {"\ud83d\ude00": "\ud83d\ude00", "lone": "\udc80"},
        [float("inf"), float("-inf"), float("nan"), -0.0, 2.0],
        Decimal("1.10"),
        [date(2024, 2, 29), datetime(2024, 1, 1, 0, 0, 0, 5), datetime(2024, 1, 1, tzinfo=UTC)],
        [time(1, 2), timedelta(-1, 2, 3)],
        Counter({("a", "b"): 2}),
        OrderedDict(b=1, a=2),
        defaultdict(list, a=[1]),
    ],
    ids=ascii,
)
def test_what_json_cannot_hold_returns_whole(value):
    assert ascii(round_trip(value)) == ascii(value)
    assert round_trip("\ud83d\ude00") != "\U0001f600"


def test_integers_of_any_size_return():
    huge = -(7**20_000)
    assert list(decode_lines([format_pair((huge,), huge).encode()], "pairs")) == [((huge,), huge)]


def test_a_tuple_in_a_value_returns_as_a_list():
    assert round_trip({"a": (1, (2,))}) == {"a": [1, [2]]}


class Zone(tzinfo):
    pass


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ([deque()], "collections.deque"),
        ({"a": 1j}, "complex"),
        (defaultdict(lambda: 0), "defaultdict"),
        (datetime(2024, 1, 1, tzinfo=Zone()), "Zone"),
    ],
    ids=["deque", "complex", "defaultdict", "zone"],
)
def test_any_other_type_is_refused_by_name(value, named):
    with pytest.raises(BadPairError, match=named):
        format_pair("k", value)


def test_pairs_that_another_program_wrote_are_read():
    assert list(decode_lines([b'["a", [1]]\t {"b": 2} '], "pairs")) == [(("a", (1,)), {"b": 2})]


def test_text_is_split_at_the_first_tab():
    lines = ["é\tb\tc".encode(), b"alone", b""]
    assert list(decode_lines(lines, "text")) == [("é", "b\tc"), ("alone", ""), ("", "")]


@pytest.mark.parametrize(
    "line",
    [
        b'"no tab"',
        b"word\t1",
        b'"a"\t1 2',
        b'"a"\t',
        b'"a"\t{"!date":7}',
        b'"a"\t{"!Decimal":"x"}',
        b'"a"\t{"!defaultdict":["eval",{}]}',
        b'"a"\t' + b"[" * 100_000,
        b'"a"\t' + pickle.dumps(1),
    ],
    ids=lambda line: repr(line[:30]),
)
def test_a_line_that_is_no_pair_is_a_typed_error(line):
    with pytest.raises(OutputFormatError, match="cannot be read as pairs"):
        list(decode_lines([line], "pairs"))

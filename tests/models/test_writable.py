from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aioyarnmr.models.writable import read_text, read_vlong, write_text, write_vlong


@pytest.mark.parametrize(
    ("value", "encoded"),
    [(127, "7f"), (128, "8f80"), (256, "8e0100"), (-112, "90"), (-113, "8770"), (-257, "860100")],
)
def test_numbers_are_written_as_hadoop_writes_them(value, encoded):
    assert write_vlong(value).hex() == encoded


@given(st.integers(-(2**63), 2**63 - 1), st.text())
def test_what_is_written_is_read_back(number, text):
    stream = BytesIO(write_vlong(number) + write_text(text))
    assert (read_vlong(stream), read_text(stream), stream.read()) == (number, text, b"")


@pytest.mark.parametrize("data", [b"", b"\x8e\x01", b"\x05abc", b"\xffabc", write_vlong(2**62)])
def test_cut_or_malformed_text_is_refused(data):
    with pytest.raises(ValueError, match="ends in the middle"):
        read_text(BytesIO(data))

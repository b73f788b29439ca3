"""Errors keep what happened apart from the advice, whose settings are data."""

import pickle

from hypothesis import given
from hypothesis import strategies as st

from aioyarnmr import Advice, JobState, PathExistsError, RunState


@given(st.text(), st.sampled_from(["", "{}", "{queue=}", "overwrite=True"]))
def test_a_users_text_is_never_taken_for_an_option(text, tricky):
    path = text + tricky
    advice = Advice("Move {}, or {}", path, Advice('pass {read_as="bytes"}.'))
    error = pickle.loads(pickle.dumps(PathExistsError(f"{path} exists.", advice)))
    assert str(error) == f'{path} exists. Move {path}, or pass read_as="bytes".'
    assert [(option.name, option.value) for option in error.advice.options] == [
        ("read_as", "bytes")
    ]
    assert error.advice.spelt(lambda option: "--flag") == f"Move {path}, or pass --flag."
    assert (error.problem, error.errno) == (f"{path} exists.", None)


def test_the_two_kinds_of_state_equal_their_text_but_not_each_other():
    assert JobState.RUNNING == "RUNNING" == RunState.RUNNING
    assert JobState.RUNNING != RunState.RUNNING
    assert RunState.RUNNING not in (JobState.RUNNING, JobState.DEFINE)
    assert {RunState.RUNNING: 1}["RUNNING"] == 1

"""The building blocks of cancellation."""

import asyncio

import pytest

from aioyarnmr import concurrency
from aioyarnmr.concurrency import Rollbacks, Shared, gather
from tests.support.jobs import cancel


async def test_the_first_failure_stops_the_rest_and_comes_out_bare():
    stopped = []

    async def slow():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.01)
            stopped.append(True)

    async def fail():
        raise KeyError

    with pytest.raises(KeyError):
        await gather(slow(), fail())
    assert stopped


async def test_a_shared_failure_is_not_kept():
    results = iter([KeyError(), 1])

    async def call():
        if isinstance(result := next(results), Exception):
            raise result
        return result

    shared = Shared(call, keep=True)
    first, second = await asyncio.gather(shared(), shared(), return_exceptions=True)
    assert first is second
    assert (await shared(), await shared()) == (1, 1)


async def test_a_shared_call_stops_with_its_last_caller():
    tasks = asyncio.all_tasks()
    caller = asyncio.create_task(Shared(asyncio.Event().wait)())
    await asyncio.sleep(0.01)
    await cancel(caller)
    assert asyncio.all_tasks() == tasks


@pytest.mark.parametrize("undo", [asyncio.Event().wait, lambda: asyncio.sleep("wrong")])
async def test_a_rollback_that_hangs_or_fails_is_logged_and_hides_nothing(
    undo, monkeypatch, caplog
):
    monkeypatch.setattr(concurrency, "ROLLBACK_SECONDS", 0.01)
    with pytest.raises(KeyError):
        async with Rollbacks().on_failure("tidy up", undo):
            raise KeyError
    assert "Could not tidy up" in caplog.text

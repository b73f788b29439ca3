"""Thirty real jobs through `run_jobs`."""

import pytest

from aioyarnmr import Job, run_jobs
from tests.support.jobs import COUNTS


@pytest.mark.exhaustive
async def test_thirty_jobs_each_give_their_own_result(workspace):
    def job(weight):
        return Job(
            workspace.cluster,
            inputs=[workspace.input],
            output=f"{workspace.output}/{weight}",
            tags=[workspace.tag],
            mapper=lambda line: [(word, weight) for word in line.split()],
            reducer=lambda word, weights: [(word, sum(weights))],
        )

    results = {}
    async for outcome in run_jobs(map(job, range(30)), limit=4, stop_on_failure=True):
        results[outcome.job.output] = {word: total async for word, total in outcome.job.results()}

    assert results == {
        f"{workspace.output}/{weight}": {word: count * weight for word, count in COUNTS.items()}
        for weight in range(30)
    }
    assert len(await workspace.applications()) == 30

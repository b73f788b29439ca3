"""From the end of a failed job, as the ResourceManager dates it, to the error that explains it."""

from collections import defaultdict
from datetime import UTC, datetime

from aioyarnmr import JobFailedError
from tests.support.jobs import Workspace
from tests.support.provocations import CRLF_SCRIPT, provocations


async def measure(bench):
    script = bench.scratch / "count.sh"
    script.write_bytes(CRLF_SCRIPT)
    seconds = defaultdict(dict)
    async with Workspace(bench.cluster, bench.new_path()) as workspace:
        for (_, mode), settings in provocations(bench.sandbox, script).items():
            await bench.idle()
            cause, lag = await _provoke(workspace.job(output=bench.new_path(), **settings))
            seconds[cause]["In uber mode" if mode == "uber" else "Out of it"] = f"{lag:.2f} s"
    for cause, by_mode in seconds.items():
        yield {"Cause": f"`{cause.name}`", "In uber mode": "", "Out of it": "", **by_mode}


async def _provoke(job):
    try:
        await job.run()
    except JobFailedError as error:
        named_at = datetime.now(UTC)
        app = await job.cluster.resource_manager.get_application(job.id.application_id)
        return error.diagnosis.cause, (named_at - app.finished_time).total_seconds()
    raise SystemExit(f"{job.id} should have failed.")

"""One view of a job across the ResourceManager, its ApplicationMaster and the history server."""

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobNotFoundError
from aioyarnmr.models.applications import Application, ApplicationState
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.status import JobStatus, RunState, to_priority
from aioyarnmr.runners.yarn.servers import Servers
from aioyarnmr.submission.staging import staging_root


class YarnReports:
    """`JobReports` on YARN."""

    def __init__(self, servers: Servers) -> None:
        self._servers = servers

    async def describe(self, app: Application) -> JobStatus:
        """The status of a job that the ResourceManager knows."""
        return status_of(app)

    async def describe_retired(self, job_id: JobID) -> JobStatus:
        """The status of a job that the ResourceManager does not know."""
        raise JobNotFoundError(f"No server knows {job_id}.")

    async def remember(self, job_id: JobID) -> None:
        """Keep what is known of a job that is about to be killed."""

    async def get_job_conf(self, job_id: JobID) -> Configuration:
        """The configuration that the job runs with."""
        root = staging_root(self._servers.conf, self._servers.session.user)
        return Configuration.from_xml(await self._servers.fs.read_bytes(f"{root}/{job_id}/job.xml"))


def status_of(app: Application) -> JobStatus:
    """What the ResourceManager alone says of a job."""
    if app.has_ended:
        known = app.final_status in (RunState.SUCCEEDED, RunState.KILLED)
        state = RunState(app.final_status) if known else RunState.FAILED
    else:
        state = RunState.RUNNING if app.state is ApplicationState.RUNNING else RunState.PREP
    done = float(state is RunState.SUCCEEDED)
    return JobStatus(
        id=JobID(app.id),
        state=state,
        name=app.name,
        user=app.user,
        queue=app.queue,
        priority=to_priority(max(app.priority, 0)),
        map_progress=done,
        reduce_progress=done,
        start_time=app.started_time,
        finish_time=app.finished_time,
        tracking_url=app.tracking_url,
        scheduling_info=app.diagnostics.strip() if state is RunState.PREP else "",
        failure_info=app.diagnostics.strip() if app.has_ended and not done else "",
        tags=app.application_tags,
    )

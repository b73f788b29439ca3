"""The verbs of `job` that start, wait for and steer a job."""

from argparse import Namespace

from aioyarnmr.cli.commands.following import follow, submit_to_leave
from aioyarnmr.cli.commands.jar import follow_driver
from aioyarnmr.cli.connecting import read_settings
from aioyarnmr.cli.output import answer, say
from aioyarnmr.client.cluster import Cluster
from aioyarnmr.client.jar_job import JarJob
from aioyarnmr.client.job import Job
from aioyarnmr.errors import JobStateError
from aioyarnmr.models.ids import TaskAttemptID
from aioyarnmr.models.status import RunState, to_priority


async def submit(cluster: Cluster, args: Namespace) -> None:
    args.conf = [args.file, *args.conf]
    job = Job(cluster, conf=await read_settings(args))
    await submit_to_leave(job)
    answer(args.json, await job.get_status(Job.MAX_JOBSTATUS_AGE), [f"Created job {job.id}"])


async def wait(cluster: Cluster, args: Namespace) -> int:
    job = await cluster.get_job(args.job)
    return await (follow_driver(job, args) if isinstance(job, JarJob) else follow(job, args))


async def kill(cluster: Cluster, args: Namespace) -> None:
    job = await cluster.get_job(args.job)
    was_live = not (await job.get_status(Job.MAX_JOBSTATUS_AGE)).is_complete
    await job.kill_job()
    status = await job.get_status()
    if not (was_live and status.state is RunState.KILLED):
        raise JobStateError(f"{job.id} was not killed: it had already ended, as {status.state}.")
    answer(args.json, status, [f"Killed job {job.id}"])


async def kill_task(cluster: Cluster, args: Namespace) -> None:
    attempt_id = TaskAttemptID(args.attempt)
    job = await cluster.get_job(attempt_id.task_id.job_id)
    if (attempt := await job._get_attempt(attempt_id)).state.is_final:
        raise JobStateError(f"{attempt_id} was not killed: it had ended, as {attempt.state}.")
    await job.kill_task(attempt_id)
    answer(args.json, attempt_id, [f"Killed task {attempt_id}"])


async def set_priority(cluster: Cluster, args: Namespace) -> None:
    wanted = to_priority(args.priority)
    job = await cluster.get_job(args.job)
    await job.set_priority(wanted)
    status = await job.get_status()
    if status.priority < wanted:
        say(f"The cluster allows no priority above {int(status.priority)}.")
    answer(args.json, status, ["Changed job priority."])

"""The verbs of `job` that only look, in the words that Hadoop prints."""

from argparse import Namespace

from aioyarnmr.cli.commands.local_file import write_local
from aioyarnmr.cli.output import answer, complain, pass_on, plain, say, show, show_json
from aioyarnmr.cli.wording import reworded
from aioyarnmr.client.cluster import Cluster
from aioyarnmr.client.job import Job
from aioyarnmr.errors import ConfigurationError, JobNotFoundError, RequestError
from aioyarnmr.models.status import JobPriority, JobStatus, RunState
from aioyarnmr.models.tasks import TaskState
from aioyarnmr.models.text import one_line

_ROW = "{:>23}\t{:>20}\t{:>10}\t{:>14}\t{:>12}\t{:>12}\t{:>10}\t{:>10}"
_COLUMNS = ("JobId", "JobName", "State", "StartTime", "UserName", "Queue", "Priority", "AM info")


async def status(cluster: Cluster, args: Namespace) -> None:
    job = await cluster.get_job(args.job)
    now = await job.get_status(Job.MAX_JOBSTATUS_AGE)
    maps, reduces = await job.map_progress(), await job.reduce_progress()
    try:
        counters, is_uber = await job.get_counters(), await job.is_uber()
    except (RequestError, JobNotFoundError) as error:  # the state is known all the same
        complain(f"The counters cannot be had. {error}")
        counters, is_uber = None, now.is_uber
    has_conf = "mapreduce.job.maps" in job.conf  # a job that YARN killed may leave none
    lines = [
        "",
        f"Job: {job.id}",
        f"Job File: {'' if now.is_complete else job.job_file}",
        f"Job Tracking URL : {now.tracking_url}",
        f"Uber job : {str(is_uber).lower()}",
        f"Number of maps: {job.conf['mapreduce.job.maps'] if has_conf else 'unknown'}",
        f"Number of reduces: {job.num_reduce_tasks if has_conf else 'unknown'}",
        f"map() completion: {round(maps, 7)}",
        f"reduce() completion: {round(reduces, 7)}",
        f"Job state: {now.state}",
        f"retired: {str(now.is_retired).lower()}",
        f"reason for failure: {now.failure_info}",
        *[f"waiting because: {now.scheduling_info}"] * bool(now.scheduling_info),
        "Counters not available." if counters is None else str(counters),
    ]
    details = {"is_uber": is_uber, "map_progress": maps, "reduce_progress": reduces}
    answer(args.json, {**plain(now), **details, "counters": counters}, lines)


async def list_jobs(cluster: Cluster, args: Namespace) -> None:
    states = () if args.all else (RunState.PREP, RunState.RUNNING)
    jobs = await cluster.get_all_job_statuses(states=states)
    answer(args.json, jobs, [f"Total jobs:{len(jobs)}", _ROW.format(*_COLUMNS), *map(_row, jobs)])


async def diagnose(cluster: Cluster, args: Namespace) -> None:
    job = await cluster.get_job(args.job)
    state = await job.get_job_state()
    found = await job.diagnose()
    diagnosis = found and reworded(found)
    text = diagnosis or job.scheduling_info or "It has not failed."
    answer(args.json, diagnosis, [f"{job.id} {state}: {text}"])


async def logs(cluster: Cluster, args: Namespace) -> None:
    if args.follow and not args.name:
        raise ConfigurationError("--follow follows one log. Choose it, as in --name stderr.")
    job = await cluster.get_job(args.job)
    names = [args.name] if args.name else [log.name for log in await job.list_logs(args.attempt)]
    for name in names:
        async with job.open_log(name, args.attempt, follow=args.follow) as chunks:
            if args.json:
                text = b"".join([chunk async for chunk in chunks]).decode(errors="replace")
                show_json({"name": name, "text": text})
                continue
            if not args.name:
                show(f"LogType:{name}")
            async for chunk in chunks:
                pass_on(chunk)
            if not args.name:
                show(f"\nEnd of LogType:{name}\n")


async def counter(cluster: Cluster, args: Namespace) -> None:
    counters = await (await cluster.get_job(args.job)).get_counters()
    show(str(counters.find_counter(args.group, args.counter)))


async def events(cluster: Cluster, args: Namespace) -> None:
    job = await cluster.get_job(args.job)
    found = await job.get_task_completion_events(args.start, args.count)
    lines = [
        f"Task completion events for {job.id}",
        f"Number of events (from {args.start}) are: {len(found)}",
        *(f"{event.attempt.state} {event.attempt.id} {event.attempt.node}" for event in found),
    ]
    answer(args.json, found, lines)


async def config(cluster: Cluster, args: Namespace) -> None:
    conf = await (await cluster.get_job(args.job))._submitted.get_conf()
    if args.file:
        await write_local(args.file, conf.to_xml())
        say(f"Wrote {args.file}")
    elif args.json:
        show_json({key: conf.get_raw(key) for key in conf})
    else:
        pass_on(conf.to_xml())


async def attempt_ids(cluster: Cluster, args: Namespace) -> None:
    state = TaskState.SUCCEEDED if args.state == "completed" else TaskState(args.state.upper())
    tasks = await (await cluster.get_job(args.job)).get_task_reports(args.type)
    ids = [attempt.id for task in tasks for attempt in task.attempts if attempt.state is state]
    answer(args.json, ids, ids)


async def nodes(cluster: Cluster, args: Namespace) -> None:
    running = await cluster.get_active_task_trackers()
    answer(args.json, running, (f"tracker_{node.id}" for node in running))


def _row(job: JobStatus) -> str:
    started = round(job.start_time.timestamp() * 1000) if job.start_time else 0
    priority = job.priority.name if isinstance(job.priority, JobPriority) else job.priority
    name = one_line(job.name, 60)
    return _ROW.format(
        job.id, name, job.state, started, job.user, job.queue, priority, job.tracking_url
    )

"""The verbs of `mapred job`, on jobs that wait, run, fail and succeed."""

import asyncio
import re
import uuid

import pytest

from aioyarnmr import Command, Configuration, RunState
from tests.support.jobs import Workspace, until

TASKS = "org.apache.hadoop.mapreduce.TaskCounter"


@pytest.fixture(scope="module")
async def ended(sandbox):
    """A job that succeeded, and one that failed."""
    folder = f"/user/{sandbox.user}/job-verbs-{uuid.uuid4().hex[:8]}"
    async with sandbox.connect() as cluster, Workspace(cluster, folder) as workspace:
        good = workspace.job(mapper=Command("cat; echo well done >&2"), num_reduce_tasks=1)
        bad = workspace.job(mapper=Command("echo no good >&2; exit 7"), output=f"{folder}/bad")
        await asyncio.gather(good.wait_for_completion(), bad.wait_for_completion())
        yield good, bad


def attempt_of(job):
    return f"{job.id.replace('job', 'attempt')}_m_000000_0"


async def test_a_status_reads_as_javas(sandbox, cli, ended):
    def comparable(text):  # Java knows where the history server keeps the job's files
        return [
            line.rstrip() for line in text.replace(" =", "=").splitlines() if "Job " not in line
        ]

    words = ("job", "-status", ended[0].id)
    java, ours = await asyncio.gather(sandbox.run("mapred", *words), cli(*words))
    assert comparable(ours.out) == comparable(java.stdout.rstrip("\n"))
    status = (await cli("job", "-status", ended[0].id.application_id, "--json")).json
    assert (status["state"], status["counters"][TASKS]["MAP_INPUT_RECORDS"]) == ("SUCCEEDED", 2)


async def test_a_finished_job_can_be_looked_into(cli, ended, tmp_path):
    job, attempt = ended[0], attempt_of(ended[0])
    assert (await cli("job", "-counter", job.id, TASKS, "MAP_INPUT_RECORDS")).out == "2\n"
    assert f"are: 1\nSUCCEEDED {attempt} " in (await cli("job", "-events", job.id, 0, 1)).out
    assert (await cli("job", "-list-attempt-ids", job.id, "map", "completed")).out == f"{attempt}\n"
    logs = (await cli("job", "-logs", job.id, attempt)).out
    assert re.search(r"LogType:stderr\n.*well done.*End of LogType:stderr", logs, re.DOTALL)
    await cli("job", "-config", job.id, tmp_path / "job.xml")
    assert Configuration.from_xml((tmp_path / "job.xml").read_bytes())["mapreduce.job.maps"] == "1"
    assert "already ended, as SUCCEEDED" in (await cli("job", "-kill", job.id, code=1)).err
    assert "had ended" in (await cli("job", "-kill-task", attempt, code=1)).err
    assert (await cli("job", "-list-active-trackers")).out.startswith("tracker_localhost:")


async def test_a_history_comes_from_the_id_or_from_the_file(cli, cluster, ended, tmp_path):
    job = ended[0]
    report = (await cli("job", "-history", "all", job.id)).out
    assert re.search(r"Status: SUCCEEDED\n.*\nMap +1 +1 +0 +0 ", report, re.DOTALL)
    assert f"{attempt_of(job)}\tSUCCEEDED" in report

    pattern = f"/tmp/hadoop-yarn/staging/history/done/*/*/*/*/{job.id}*.jhist"
    [file] = await until(lambda: cluster.as_user("mapred").fs.glob(pattern))
    words = ("-history", file.path, "-format", "json", "-outfile", tmp_path / "h")
    await cli("job", *words, "--user", "mapred")
    assert f'"successful_attempt": "{attempt_of(job)}"' in (tmp_path / "h").read_text()


@pytest.mark.exhaustive
async def test_a_state_is_told_when_no_history_can_be_read(cli, ended, dead_url):
    done = await cli("job", "-status", ended[0].id, "--history", dead_url, "--user", "bob")
    assert done.out.endswith("\nCounters not available.\n")
    assert ("Job state: SUCCEEDED" in done.out, dead_url in done.err) == (True, True)


async def test_waiting_tells_success_from_failure_and_why(cli, ended):
    good, bad = ended
    await cli("job", "-wait", good.id)
    done = await cli("job", "-wait", bad.id, "--json", code=1)
    assert (done.json["diagnosis"]["exit_code"], "no good" in done.err) == (7, True)
    assert re.search(r"FAILED: .* 7.*no good", (await cli("job", "-diagnose", bad.id)).out, re.S)


async def test_a_waiting_job_is_submitted_listed_raised_and_killed(cli, workspace, tmp_path):
    settings = {
        "mapred.job.name": "line\nbreak",
        "mapred.input.dir": workspace.input,
        "mapred.output.dir": workspace.output,
        "mapreduce.job.tags": workspace.tag,
    }
    (tmp_path / "job.xml").write_bytes(Configuration(settings).to_xml())
    created = await cli("job", "-Dmapreduce.job.queuename=parked", "-submit", tmp_path / "job.xml")
    job_id = created.out.removeprefix("Created job ").strip()

    done = await cli("job", "-set-priority", job_id, "HIGH")
    assert (done.out, done.err) == ("Changed job priority.\n", "")
    row = rf"\n *{job_id}\t +line break\t +PREP\t +\d+\t +alice\t *root.parked\t +HIGH\t"
    assert re.search(row, (await cli("job", "-list")).out)
    assert "above 10" in (await cli("job", "-set-priority", job_id, 99)).err
    assert "waiting because: " in (await cli("job", "-status", job_id)).out
    assert (await cli("job", "-kill", job_id)).out == f"Killed job {job_id}\n"
    assert job_id not in (await cli("job", "-list")).out
    assert job_id in [job["id"] for job in (await cli("job", "-list", "all", "--json")).json]
    assert "Job state: KILLED" in (await cli("job", "-status", job_id)).out
    assert "left no history" in (await cli("job", "-history", job_id)).err


@pytest.mark.exhaustive
async def test_a_killed_attempt_is_tried_again(cli, workspace):
    mapper = Command("[[ $mapreduce_task_attempt_id = *_1 ]] || sleep 600")
    job = workspace.job(mapper=mapper, max_map_attempts=2)
    await job.submit()

    async def running():
        return (await cli("job", "-list-attempt-ids", job.id, "MAP", "running")).out.strip()

    attempt = await until(running)
    assert (await cli("job", "-kill-task", attempt)).out == f"Killed task {attempt}\n"
    await cli("job", "-wait", job.id)
    assert await job.get_job_state() is RunState.SUCCEEDED


@pytest.mark.parametrize("job_id", ["nonsense", "job_1_0001"])
async def test_an_unknown_job_is_one_line(cli, job_id):
    [line] = (await cli("job", "-status", job_id, code=1)).err.splitlines()
    assert job_id in line

"""The verbs of `mapred job`."""

from argparse import Namespace

from aioyarnmr.cli.syntax.common import Verb, read_verb
from aioyarnmr.cli.syntax.parser import Parser, count


def _job(parser: Parser) -> None:
    parser.add("job", metavar="JOB", help="a job's or an application's id")


def _list(parser: Parser) -> None:
    parser.add("all", nargs="?", choices=["all"], help="include those that have ended")


def _counter(parser: Parser) -> None:
    _job(parser)
    parser.add("group", metavar="GROUP")
    parser.add("counter", metavar="NAME")


def _priority(parser: Parser) -> None:
    _job(parser)
    parser.add("priority", metavar="PRIORITY", help="VERY_LOW to VERY_HIGH, or a number")


def _events(parser: Parser) -> None:
    _job(parser)
    parser.add("start", metavar="FROM", type=count)
    parser.add("count", metavar="COUNT", type=count)


def _history(parser: Parser) -> None:
    parser.add("all", nargs="?", choices=["all"], help="list every attempt, not only failed ones")
    parser.add("job", metavar="JOB", help="a job's id, or the path of its .jhist file")
    parser.add("-outfile", metavar="FILE", help="write to this local file")
    parser.add("-format", choices=["human", "json"])


def _logs(parser: Parser) -> None:
    _job(parser)
    parser.add("attempt", nargs="?", metavar="ATTEMPT", help="by default, the ApplicationMaster")
    parser.add("--name", help="print this log alone, such as stderr, with no heading")
    parser.switch("--follow", help="wait for more of that log, until its writer ends")


def _config(parser: Parser) -> None:
    _job(parser)
    parser.add("file", nargs="?", metavar="FILE", help="a local file; by default, stdout")


def _attempt_ids(parser: Parser) -> None:
    _job(parser)
    parser.add("type", type=str.upper, choices=["MAP", "REDUCE"])
    states = ["pending", "running", "completed", "failed", "killed"]
    parser.add("state", type=str.lower, choices=states)


def _attempt(parser: Parser) -> None:
    parser.add("attempt", metavar="ATTEMPT")


def _job_file(parser: Parser) -> None:
    parser.add("file", metavar="FILE")


_VERBS = {
    "-status": Verb("show a job's state and counters", "job_queries:status", _job),
    "-list": Verb("list the jobs that wait or run", "job_queries:list_jobs", _list),
    "-wait": Verb("follow a job; exit with 0 if it succeeds", "job_control:wait", _job),
    "-diagnose": Verb("say why a job failed", "job_queries:diagnose", _job),
    "-logs": Verb("print the logs of a job or an attempt", "job_queries:logs", _logs),
    "-counter": Verb("print one counter", "job_queries:counter", _counter),
    "-events": Verb("list the endings of attempts", "job_queries:events", _events),
    "-history": Verb("sum up a job and its tasks", "job_history:history", _history),
    "-config": Verb("fetch a job's settings as XML", "job_queries:config", _config),
    "-list-attempt-ids": Verb("list attempts by state", "job_queries:attempt_ids", _attempt_ids),
    "-list-active-trackers": Verb("list the running nodes", "job_queries:nodes", lambda _: None),
    "-submit": Verb("submit the job that an XML file defines", "job_control:submit", _job_file),
    "-kill": Verb("kill a job", "job_control:kill", _job),
    "-kill-task": Verb("kill an attempt, which is tried again", "job_control:kill_task", _attempt),
    "-set-priority": Verb("change a job's priority", "job_control:set_priority", _priority),
}
_REFUSED = {
    "-fail-task": "Hadoop's REST API can only kill an attempt: use -kill-task.",
    "-list-blacklisted-trackers": "On YARN that list is always empty.",
}


def read(words: list[str], args: Namespace) -> Namespace:
    """Parse what follows `job`."""
    about = "Look at, wait for and kill jobs, as `mapred job` does."
    return read_verb("job", about, _VERBS, _REFUSED, words, args)

"""What can be typed. It imports only the standard library, so that help and refusals are quick."""

import sys
from argparse import Namespace

from aioyarnmr.cli.syntax import fs, job, submitting, tools
from aioyarnmr.cli.syntax.common import add_common
from aioyarnmr.cli.syntax.parser import Parser, listing

_COMMANDS = {
    "jar": (submitting.read_jar, "run a jar's driver on the cluster, as `hadoop jar` does"),
    "streaming": (submitting.read_streaming, "run commands as a job, as `mapred streaming` does"),
    "run": (submitting.read_run, "run the Python functions in a file as a job"),
    "job": (job.read, "look at, wait for and kill jobs, as `mapred job` does"),
    "fs": (fs.read, "work with files, as `hadoop fs` does"),
    "doctor": (tools.read_doctor, "check that jobs can run, and say what to mend"),
    "sandbox": (tools.read_sandbox, "run a throw-away Hadoop on this machine"),
}
_ENDING = """\
With no --url, --conf-dir or --local, the cluster is the one in AIOYARNMR_URL,
else in HADOOP_CONF_DIR. Secrets come only from the environment: AIOYARNMR_PASSWORD
or AIOYARNMR_TOKEN for a gateway, and AIOYARNMR_KEY_PASSWORD for --key.

exit codes: 0 done, 1 failed, 2 wrong flags or settings, 3 a server could not be
used, 130 interrupted. `jar` exits with its driver's code."""


def parse(words: list[str]) -> Namespace:
    """The arguments, with the `handler` that acts on them. Help and misuse exit from here."""
    commands = listing("commands", {name: about for name, (_, about) in _COMMANDS.items()})
    parser = Parser(
        "",
        f"Hadoop MapReduce with no JVM on the client.\n\n{commands}",
        usage="%(prog)s COMMAND ...",
        epilog=_ENDING,
    )
    parser.switch("--version", help="show the version")
    add_common(parser, brief=False)
    args, words = parser.read_leading(words, Namespace(connects=True))
    if args.version:
        from importlib.metadata import version

        print(f"aioyarnmr {version('aioyarnmr')}")
        parser.exit()
    if not words:
        parser.print_help(sys.stderr)
        parser.exit(2)
    if words[0] not in _COMMANDS:
        parser.error(f"{words[0]} is not supported. The commands are {', '.join(_COMMANDS)}.")
    args = _COMMANDS[words[0]][0](words[1:], args)
    if args.local and (args.url or args.webhdfs or args.conf_dir):
        parser.error("this names both a cluster and this machine. Choose one.")
    return args

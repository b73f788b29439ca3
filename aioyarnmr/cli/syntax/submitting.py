"""The flags of the commands that start a job."""

import os
import re
from argparse import SUPPRESS, Namespace

from aioyarnmr.cli.syntax.common import add_common, this_machine
from aioyarnmr.cli.syntax.parser import Parser, commas, count, pair

_CTRL_C = "Ctrl-C stops the waiting. A job on a cluster runs on, and a local one is killed."
_NO_DEBUG_SCRIPTS = "YARN runs no debug scripts; `aioyarnmr job -diagnose` says why a task failed."
_NOT_IN_STREAMING = {
    "-mapdebug": _NO_DEBUG_SCRIPTS,
    "-reducedebug": _NO_DEBUG_SCRIPTS,
    "-debug": "Use -verbose or --debug.",
    "-dfs": "Name the cluster with --url or --webhdfs.",
    "-additionalconfspec": "Use -conf.",
    "-tokenCacheFile": "Name the file in HADOOP_TOKEN_FILE_LOCATION.",
}


def read_jar(words: list[str], args: Namespace) -> Namespace:
    """Parse what follows `jar`. All after the jar is the driver's."""
    parser = Parser(
        "jar",
        "Run a jar's driver on the cluster, and pass on its output and exit code.\n"
        "JAR is a local file or an hdfs:// URI. All that follows it goes to the driver.",
        usage="%(prog)s [options] JAR [MAIN_CLASS] [ARGUMENT ...]",
        epilog="Ctrl-C stops the waiting. The driver and its jobs run on.",
    )
    parser.add("--driver-memory", type=count, default=1024, metavar="MB", help="the driver's heap")
    _add_job_flags(parser)
    add_common(parser)
    args, words = parser.read_leading(words, args)
    if not words:
        parser.error("give a jar.")
    args.jar, *args.arguments = words
    if args.jar.startswith("-"):
        parser.refuse(args.jar)
    # Streaming needs no driver on the cluster, nor its jar here, unless Java must cut the splits.
    is_streaming = re.search(r"(^|/)hadoop[\w.*-]*-streaming[\w.*-]*\.jar$", args.jar)
    is_at_hand = ":/" in args.jar or os.access(args.jar, os.R_OK)
    if is_streaming and not (is_at_hand and "-inputformat" in args.arguments):
        return read_streaming(args.arguments, args)
    args.handler = "jar:jar"
    return args


def read_streaming(words: list[str], args: Namespace) -> Namespace:
    """Parse what follows `streaming`."""
    parser = Parser(
        "streaming",
        "Run commands as a job, as `mapred streaming` does. As there, no shell reads a command:\n"
        "for a pipeline, write -mapper \"bash -c 'a | b'\".",
        _NOT_IN_STREAMING,
        usage="%(prog)s -input PATH -output DIR -mapper COMMAND [options]",
        epilog=_CTRL_C,
    )
    several = {"action": "extend", "nargs": "+"}
    parser.add("-info", action="help", help=SUPPRESS)
    parser.add("-input", required=True, metavar="PATH", help="files, folders or globs", **several)
    parser.add("-output", required=True, metavar="DIR", help="a folder that does not exist")
    for name, value, about in (
        ("-mapper", "COMMAND", "a command or a Java class"),
        ("-combiner", "COMMAND", "a command or a Java class"),
        ("-reducer", "COMMAND", "a command, a Java class, `aggregate` or NONE"),
        ("-inputformat", "CLASS", "by default, TextInputFormat"),
        ("-outputformat", "CLASS", "by default, TextOutputFormat"),
        ("-partitioner", "CLASS", "such as KeyFieldBasedPartitioner"),
        ("-inputreader", "SPEC", "a record reader: CLASS,name=value,..."),
    ):
        parser.add(name, metavar=value, help=about)
    parser.add("-numReduceTasks", dest="reduces", type=count, metavar="N", help="by default, 1")
    parser.add(
        "-io",
        type=str.lower,
        choices=["text", "keyonlytext", "rawbytes", "typedbytes"],
        metavar="FORM",
        help="what the commands read and write: %(choices)s",
    )
    parser.repeated("-cmdenv", type=pair, metavar="NAME=VALUE", help="a variable for the commands")
    parser.repeated("-file", metavar="FILE", help="a local file to send to the tasks", **several)
    parser.switch("-lazyOutput", dest="lazy_output", help="write no empty output files")
    parser.switch("-verbose", help="list the job's settings on stderr")
    parser.switch("-background", help=SUPPRESS)
    parser.repeated("-jobconf", dest="settings", type=pair, help=SUPPRESS)
    parser.repeated("-cacheFile", dest="cache_files", help=SUPPRESS, **several)
    parser.repeated("-cacheArchive", dest="cache_archives", help=SUPPRESS, **several)
    parser.add("-jt", dest="local", type=this_machine, help=SUPPRESS)
    _add_job_flags(parser)
    add_common(parser)
    args.handler = "streaming:streaming"
    return parser.read(words, args)


def read_run(words: list[str], args: Namespace) -> Namespace:
    """Parse what follows `run`."""
    parser = Parser(
        "run",
        "Run the functions `mapper`, `combiner` and `reducer` of a Python file as a job.",
        usage="%(prog)s FILE --input PATH ... --output DIR [options]",
        epilog=_CTRL_C,
    )
    parser.add("file", metavar="FILE", help="it is imported, here and in each task")
    parser.add(
        "--input",
        action="extend",
        nargs="+",
        required=True,
        metavar="PATH",
        help="files, folders or globs",
    )
    parser.add("--output", required=True, metavar="DIR", help="a folder that does not exist")
    parser.switch("--overwrite", help="replace the output, if the job succeeds")
    for role in ("mapper", "combiner", "reducer"):
        parser.add(f"--{role}", metavar="NAME", help=f"the {role}, if it has another name")
    parser.add("--reduces", type=count, metavar="N", help="how many reduce tasks")
    for name, choices, about in (
        ("--read-as", ["text", "bytes", "json", "pairs"], "what the mapper gets for a line"),
        ("--write-as", ["pairs", "text"], "JSON pairs, or plain columns"),
        ("--decode-errors", ["fail", "replace", "skip"], "what a bad line does"),
    ):
        parser.add(name, choices=choices, default=choices[0], help=about)
    parser.switch("--secondary-sort", help="the mapper's keys are (key, order)")
    parser.repeated("--env", type=pair, metavar="NAME=VALUE", help="a variable for the tasks")
    parser.repeated("--modules", action="extend", type=commas, help="more modules to send")
    add_python_flags(parser)
    _add_job_flags(parser)
    add_common(parser)
    args.handler = "run:run"
    return parser.read(words, args)


def add_python_flags(parser: Parser) -> None:
    """Add the flags that choose the nodes' interpreter."""
    parser.add("--python", metavar="PROGRAM", help="the interpreter on the nodes")
    parser.add("--python-archive", metavar="FILE", help="a packed environment to run in")


def add_placement_flags(parser: Parser) -> None:
    """Add the flags that even a probe job may need."""
    parser.add("--queue", help="the YARN queue")
    parser.add("--streaming-jar", metavar="JAR", help="Streaming's jar, for nodes that lack it")


def _add_job_flags(parser: Parser) -> None:
    parser.section("options of every job")
    for name, about in (
        ("-files", "files for each task's folder: local, or hdfs:// URIs; #name renames one"),
        ("-archives", "the same, but unpacked"),
        ("-libjars", "the same, but on the classpath"),
    ):
        parser.repeated(name, action="extend", type=commas, metavar="A,B", help=about)
    parser.add("--name", help="the name shown in YARN")
    add_placement_flags(parser)
    parser.switch("--background", help="print the job's id, and do not wait")

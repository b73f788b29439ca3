"""The flags that every command takes, and commands that are made of verbs."""

from argparse import SUPPRESS, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping
from typing import NamedTuple

from aioyarnmr.cli.syntax.parser import Parser, listing, pair


def add_common(parser: Parser, *, brief: bool = True) -> None:
    """Add the flags that choose a cluster and a form of output. Only one help spells them out."""

    def about(text: str) -> str:
        return SUPPRESS if brief else text

    parser.section("options of every command")
    for name, value, text in (
        ("--url", "URL", "the ResourceManager's web address; with commas, each one's"),
        ("--conf-dir", "DIR", "a folder of Hadoop's site files"),
        ("--webhdfs", "URL", "the web address of the NameNode or of HttpFS"),
        ("--history", "URL", "the history server's web address"),
        ("--user", "NAME", "who to act as (HADOOP_USER_NAME, else the login name)"),
        ("--keytab", "FILE", "Kerberos keys to use instead of the ticket from kinit"),
        ("--principal", "NAME", "the Kerberos principal, if there are several"),
        ("--ca-file", "FILE", "the certificates to trust, in PEM"),
        ("--cert", "FILE", "a client certificate, in PEM"),
        ("--key", "FILE", "its key, if that is in another file"),
    ):
        parser.add(name, metavar=value, help=about(text))
    parser.repeated(
        "--host",
        dest="hosts",
        type=pair,
        metavar="NAME=ADDRESS",
        help=about("where one of the cluster's hosts is found from here"),
    )
    parser.add(
        "--timeout", type=_seconds, metavar="SECONDS", help=about("how long a server may be silent")
    )
    parser.switch("--local", help=about("use this machine and its files, with no Hadoop"))
    parser.repeated(
        "-D", dest="settings", type=pair, metavar="KEY=VALUE", help=about("a Hadoop setting")
    )
    parser.repeated("-conf", metavar="FILE", help=about("an XML file of Hadoop settings"))
    parser.add("-fs", dest="local", type=this_machine, help=SUPPRESS)
    parser.switch("--json", help=about("print the result as JSON"))
    parser.switch("--debug", help=about("log each request, and show tracebacks"))
    if brief:
        more = "`aioyarnmr --help` lists --url, --local, -D, -conf, --json and the other options."
        parser.epilog = "\n\n".join(filter(None, [parser.epilog, more]))


def this_machine(text: str) -> bool:
    """The only value of `-fs` and `-jt` that is of use: the others are RPC addresses."""
    if text not in ("local", "file:///"):
        raise ArgumentTypeError("only `local` is supported. Name a cluster with --url or --webhdfs")
    return True


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise ArgumentTypeError(f"give a positive number, not {text!r}")
    return float(text)


class Verb(NamedTuple):
    """One of the verbs of `job` or `fs`. `handler` is `module:function`, in `cli.commands`."""

    about: str
    handler: str
    add_arguments: Callable[[Parser], None]


def read_verb(
    command: str,
    about: str,
    verbs: Mapping[str, Verb],
    refused: Mapping[str, str],
    words: list[str],
    args: Namespace,
) -> Namespace:
    """Parse `[options] -verb [arguments]`."""
    summary = listing("verbs", {name: verb.about for name, verb in verbs.items()})
    outer = Parser(command, f"{about}\n\n{summary}", refused, usage="%(prog)s -VERB ...")
    add_common(outer)
    args, words = outer.read_leading(words, args)
    if not words:
        outer.error(f"give one of {', '.join(verbs)}.")
    name, *words = words
    if name not in verbs:
        if f"-{name}" in verbs:
            outer.error(f"a verb starts with a dash: -{name}.")
        outer.refuse(name)
    verb = verbs[name]
    parser = Parser(f"{command} {name}", f"{verb.about[0].upper()}{verb.about[1:]}.")
    verb.add_arguments(parser)
    add_common(parser)
    args.handler = verb.handler
    return parser.read(words, args)

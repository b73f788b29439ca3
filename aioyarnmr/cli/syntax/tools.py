"""The flags of `doctor` and `sandbox`."""

from argparse import Namespace

from aioyarnmr.cli.syntax.common import add_common
from aioyarnmr.cli.syntax.parser import Parser, pair
from aioyarnmr.cli.syntax.submitting import add_placement_flags, add_python_flags


def read_doctor(words: list[str], args: Namespace) -> Namespace:
    """Parse what follows `doctor`."""
    parser = Parser(
        "doctor",
        "Check all that a job needs, and give the fix for each failure.\n"
        "It writes one small file to the user's staging folder, and removes it.",
    )
    parser.switch("--probe", help="run a job, to check the classpath, Streaming and Python")
    add_placement_flags(parser)
    add_python_flags(parser)
    add_common(parser)
    args.handler, args.connects = "doctor:doctor", False
    return parser.read(words, args)


def read_sandbox(words: list[str], args: Namespace) -> Namespace:
    """Parse what follows `sandbox`."""
    parser = Parser(
        "sandbox",
        "Run a real one-node Hadoop, and print the shell commands that point a client at it.\n"
        "It needs Java 17 and Maven. Ctrl-C stops it and removes all its files.",
    )
    parser.add("--hadoop", metavar="VERSION", help="the Hadoop to fetch")
    parser.add("--hadoop-home", metavar="DIR", help="an unpacked Hadoop to run instead")
    parser.add("--user", metavar="NAME", help="the ordinary account; by default, alice")
    parser.repeated("-D", dest="settings", type=pair, metavar="KEY=VALUE", help="a site value")
    parser.switch("--kerberos", help="run a KDC, and demand Kerberos")
    parser.switch("--tls", help="speak only HTTPS")
    parser.switch("--ha", help="run two NameNodes and two ResourceManagers")
    parser.switch("--httpfs", help="run an HttpFS gateway too")
    parser.switch("--json", help="print the addresses as JSON")
    args.handler, args.connects = "sandbox:sandbox", False
    return parser.read(words, args)

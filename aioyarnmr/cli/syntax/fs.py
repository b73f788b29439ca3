"""The verbs of `hadoop fs`."""

from argparse import Namespace

from aioyarnmr.cli.syntax.common import Verb, read_verb
from aioyarnmr.cli.syntax.parser import Parser

_TESTS = {
    "-e": "exists",
    "-d": "is a folder",
    "-f": "is a file",
    "-s": "is not empty",
    "-z": "is empty",
}


def _paths(parser: Parser) -> None:
    parser.add("paths", nargs="+", metavar="PATH")


def _sizes(parser: Parser) -> None:
    parser.add("paths", nargs="*", metavar="PATH", help="by default, the home folder")
    parser.switch("-h", dest="human", help="write sizes as 1.5 K, 2 M")


def _ls(parser: Parser) -> None:
    _sizes(parser)
    parser.switch("-R", dest="recursive", help="list all that is below")
    parser.switch("-d", dest="folders_as_files", help="list a folder, not what it holds")
    parser.switch("-C", dest="paths_only", help="print only the paths")
    parser.switch("-t", dest="by_time", help="newest first")
    parser.switch("-S", dest="by_size", help="largest first")
    parser.switch("-r", dest="reverse", help="reverse the order")


def _du(parser: Parser) -> None:
    _sizes(parser)
    parser.switch("-s", dest="summary", help="one line for each PATH")


def _copy(parser: Parser) -> None:
    parser.add("paths", nargs="+", metavar="PATH", help="the sources, then the target")
    parser.switch("-f", dest="overwrite", help="replace what exists")


def _move(parser: Parser) -> None:
    _paths(parser)
    parser.add("target", metavar="TARGET")


def _getmerge(parser: Parser) -> None:
    _paths(parser)
    parser.add("target", metavar="LOCAL_FILE", help="it is replaced if it exists")
    parser.switch("-nl", dest="newline", help="add a newline after each file")
    parser.switch("-skip-empty-file", help="but not after an empty one")


def _mkdir(parser: Parser) -> None:
    _paths(parser)
    parser.switch("-p", dest="parents", help="make parents, and accept a folder that exists")


def _rm(parser: Parser) -> None:
    _paths(parser)
    parser.switch("-r", "-R", dest="recursive", help="remove folders and all that they hold")
    parser.switch("-f", dest="missing_ok", help="accept a path that does not exist")
    parser.switch("-skipTrash", dest="skip_trash", help="delete for good")


def _test(parser: Parser) -> None:
    parser.add("path", metavar="PATH")
    for flag, about in _TESTS.items():
        parser.repeated(flag, dest="tests", action="append_const", const=flag, help=f"it {about}")


_VERBS = {
    "-ls": Verb("list files", "fs_listing:ls", _ls),
    "-du": Verb("show sizes, without and with replicas", "fs_listing:du", _du),
    "-test": Verb("exit with 0 if a path is as asked, else with 1", "fs_listing:test", _test),
    "-cat": Verb("print files", "fs_copying:cat", _paths),
    "-head": Verb("print the first kilobyte of a file", "fs_copying:head", _paths),
    "-tail": Verb("print the last kilobyte of a file", "fs_copying:tail", _paths),
    "-put": Verb("upload files and folders; `-` is stdin", "fs_copying:put", _copy),
    "-copyFromLocal": Verb("the same as -put", "fs_copying:put", _copy),
    "-get": Verb("download files and folders", "fs_copying:get", _copy),
    "-copyToLocal": Verb("the same as -get", "fs_copying:get", _copy),
    "-getmerge": Verb("join a folder's files into a local one", "fs_copying:getmerge", _getmerge),
    "-mkdir": Verb("make folders", "fs_changing:mkdir", _mkdir),
    "-touchz": Verb("make empty files", "fs_changing:touchz", _paths),
    "-mv": Verb("move or rename", "fs_changing:mv", _move),
    "-rm": Verb("remove, to the trash if the cluster has one", "fs_changing:rm", _rm),
    "-rmdir": Verb("remove empty folders", "fs_changing:rmdir", _paths),
}
_REFUSED = {
    "-rmr": "Use -rm -r.",
    "-lsr": "Use -ls -R.",
    "-dus": "Use -du -s.",
    "-text": "Use -cat, piped to zcat or bzcat if need be.",
    "-cp": "Pipe -cat to `-put - TARGET`.",
}


def read(words: list[str], args: Namespace) -> Namespace:
    """Parse what follows `fs`."""
    about = "Work with files, as `hadoop fs` does. A path on the cluster may be a glob."
    return read_verb("fs", about, _VERBS, _REFUSED, words, args)

"""`run`: the functions in a Python file, as a job."""

from __future__ import annotations

import re
import sys
import traceback
from argparse import Namespace
from contextlib import redirect_stdout
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import anyio

import aioyarnmr
from aioyarnmr.cli.parser import Parser, add_common, commas, count, pair
from aioyarnmr.cli.submitting import (
    CTRL_C,
    add_job_flags,
    add_python_flags,
    follow,
    job_settings,
    start,
)

_ROLES = ("mapper", "combiner", "reducer")
_SETTINGS = (
    *("output", "overwrite", "read_as", "write_as", "decode_errors", "secondary_sort"),
    *("python", "python_archive", "requirements"),
)


def read(words: list[str], args: Namespace) -> Namespace:
    """Parse what follows `run`."""
    parser = Parser(
        "run",
        "Run the functions `mapper`, `combiner` and `reducer` of a Python file as a job.",
        usage="%(prog)s FILE --input PATH ... --output DIR [options]",
        epilog=CTRL_C,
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
    parser.repeated(
        "--requirements",
        action="extend",
        nargs="+",
        metavar="PACKAGE",
        help="packages for the tasks, as pip spells them, or a requirements.txt",
    )
    add_python_flags(parser)
    add_job_flags(parser)
    add_common(parser)
    args.handler = run
    return parser.read(words, args)


async def run(cluster: aioyarnmr.Cluster, args: Namespace) -> int:
    module = await anyio.to_thread.run_sync(_import_script, Path(args.file))
    settings = await job_settings(args) | {name: getattr(args, name) for name in _SETTINGS}
    if "mapreduce.job.name" not in settings["conf"]:
        settings.setdefault("name", Path(args.file).name)
    if args.reduces is not None:
        settings["num_reduce_tasks"] = args.reduces
    job = aioyarnmr.Job(
        cluster,
        inputs=args.input,
        env=dict(args.env),
        modules=[module.__name__, *args.modules],
        **_roles(module, args),
        **settings,
    )
    await start(job, args)
    return 0 if args.background else await follow(job, args)


def import_file(path: Path, name: str) -> ModuleType:
    """Import a file under `name`, by which it travels to the nodes as source."""
    spec = spec_from_file_location(name, path)
    if not (spec and spec.loader and path.suffix == ".py" and path.is_file()):
        raise aioyarnmr.JobDefinitionError(
            f"{path} is not a Python file.", "Name one that ends in .py."
        )
    module = sys.modules[name] = module_from_spec(spec)
    try:
        with redirect_stdout(sys.stderr):
            spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename == spec.origin]
        where = f", line {own[-1].lineno}" if own else ""
        why = f"{type(error).__name__}: {error}"
        raise aioyarnmr.JobDefinitionError(f"{path}{where} could not be imported. {why}") from error
    return module


def _import_script(path: Path) -> ModuleType:
    name = path.stem
    # Under its own name, a file such as json.py would hide a module that tasks need.
    other = find_spec(name) if name.isidentifier() and name not in sys.modules else None
    is_taken = name in sys.modules or (other and other.origin != str(path.absolute()))
    if is_taken or not name.isidentifier():
        name = "tasks_" + re.sub(r"\W", "_", name)
    sys.path.append(str(path.resolve().parent))
    return import_file(path, name)


def _roles(module: ModuleType, args: Namespace) -> dict[str, Any]:
    functions = {
        name: value
        for name, value in vars(module).items()
        if callable(value) and not name.startswith("_")
    }
    names = {role: getattr(args, role) or role for role in _ROLES}
    roles = {role: functions[name] for role, name in names.items() if name in functions}
    missing = [names[role] for role in _ROLES if getattr(args, role) and role not in roles]
    if missing or not roles:
        raise aioyarnmr.JobDefinitionError(
            f"{args.file} has no function {(missing or _ROLES)[0]}.",
            "Choose with --mapper, --combiner and --reducer from: "
            f"{', '.join(functions) or 'none'}.",
        )
    return roles

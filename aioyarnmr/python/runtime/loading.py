"""Brings the user's modules and functions to life on the node."""

from __future__ import annotations

import linecache
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path

from .failures import TaskError, this_python
from .packages import add_packages
from .spec import Code, JobSpec, Role
from .stand_in import install_stand_in


def load_roles(spec: JobSpec) -> dict[str, Role]:
    same_version = sys.version_info[:2] == spec.client_version
    if spec.code.bytecode_of and not same_version:
        version = "{}.{}".format(*spec.client_version)
        raise TaskError(
            f"The job came from {spec.client_python}, and the task found {this_python()}. "
            f"What is defined in a script, a notebook, a lambda or a closure (here "
            f"{', '.join(spec.code.bytecode_of[:5])}) runs only under Python {version}.",
            "interpreter",
            "Move it to the top level of a module, or give the nodes Python {} with {python=} or "
            "{python_archive=}.",
            version,
        )
    add_packages()
    install_stand_in()
    _unpack_modules(spec.module_files)
    try:
        return _load(spec.code)
    except Exception as error:
        # A service's module often imports much that its mapper never uses.
        if spec.code_by_value and same_version:
            with suppress(Exception):
                roles = _load(spec.code_by_value)
                print(f"Running the functions without their module, which raised {error!r}")
                return roles
        raise


def _unpack_modules(files: dict[str, bytes]) -> None:
    """Writes real files, since packages open their data through `__file__`."""
    folder = Path.cwd() / f"modules-{os.getpid()}"  # uber tasks share their directory
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    sys.path.insert(1, str(folder))
    sys.path.append(str(folder.parent))  # modules among the job's files


def _load(code: Code) -> dict[str, Role]:
    for filename, lines in code.lines.items():
        padded = [lines.get(number + 1, "\n") for number in range(max(lines, default=0))]
        linecache.cache[filename] = (0, None, padded, filename)
    roles, by_value = pickle.loads(code.pickled)
    # Plain pickle is a hundred times quicker than cloudpickle, but must find a class by its name.
    main = sys.modules["__main__"]
    for item in by_value:
        if not hasattr(main, item.__name__):
            item.__module__, item.__qualname__ = "__main__", item.__name__
            setattr(main, item.__name__, item)
    return {name: Role(*role) for name, role in roles.items()}

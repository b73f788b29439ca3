import importlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.python.pipes import Pipes


@pytest.fixture
def run(tmp_path):
    (tmp_path / "container").mkdir()
    return Pipes(tmp_path / "container")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes a user's files into a folder on the path, and imports the first of them."""
    folder = tmp_path / "project"
    monkeypatch.syspath_prepend(folder)

    def write(files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(textwrap.dedent(text))
        importlib.invalidate_caches()
        return importlib.import_module(next(iter(files)).removesuffix(".py").replace("/", "."))

    yield write
    own = {path.stem for path in folder.glob("*")}
    for name in [name for name in sys.modules if name.partition(".")[0] in own]:
        del sys.modules[name]


@pytest.fixture(scope="session")
def other_pythons():
    """The oldest and the newest interpreter of another minor version, on PATH or in pyenv."""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    folders = [*pyenv.glob("versions/*/bin"), *map(Path, os.get_exec_path())]
    found = []
    for minor in sorted(set(range(8, 20)) - {sys.version_info.minor}):
        for python in filter(Path.exists, (folder / f"python3.{minor}" for folder in folders)):
            if subprocess.run([python, "-V"], capture_output=True).returncode == 0:
                found.append((str(python), minor))
                break
    if not found:
        pytest.skip("needs a second minor version of Python, 3.8 or later, on PATH or in pyenv")
    return dict([found[0], found[-1]])

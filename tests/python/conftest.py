import importlib
import sys
import textwrap

import pytest

from tests.python.pipes import Pipes
from tests.support.pythons import VERSIONS, bare_python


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
    """The path of each bare interpreter, with its minor version."""
    found = {bare_python(version): int(version[2:]) for version in VERSIONS}
    if None in found:
        pytest.skip(f"needs Python {', '.join(VERSIONS)}, or micromamba or conda to fetch them")
    return {python: minor for python, minor in found.items() if minor != sys.version_info.minor}


@pytest.fixture(scope="session")
def old_python(other_pythons):
    return bare_python("3.9")

"""How functions, modules and interpreters get to a task."""

import io
import subprocess
import sys
import threading
import zipfile

import pytest

from aioyarnmr.errors import JobDefinitionError, LimitError
from aioyarnmr.python import modules, pickling
from tests.python.pipes import ATTEMPT, TaskFailedError

LIBRARY = {
    "shop/jobs.py": """
        import sys
        from aioyarnmr import Job, Task
        from aioyarnmr.errors import JobStateError
        from . import text

        def words(line: str, task: Task):
            from loose.weights import WEIGHT
            task.count("lines")
            for word in text.split(line):
                yield (word, sys.version_info[1]), {"n": WEIGHT}

        class Total:
            def __call__(self, key, values):
                yield key, {sum(value["n"] for value in values)}

        async def submit(job: Job): ...
    """,
    "shop/__init__.py": "",
    "shop/text.py": "from splitter import split",
    "shop/old.py": "print 'never imported'",
    "splitter.py": "split = str.split",
    "loose/weights.py": "WEIGHT = 2",
    "loose/secret.py": "",
    "shop/secret.txt": "",
}


def sent(packed):
    """All that the job's own part of the zip holds."""
    [program] = packed.files.values()
    return zipfile.ZipFile(io.BytesIO(program)).read("job.pickle")


def test_own_modules_are_found_and_run_under_other_versions(run, project, other_pythons):
    jobs = project(LIBRARY)
    for python, minor in other_pythons.items():
        outcome = run(b"a b a\n", mapper=jobs.words, reducer=jobs.Total(), python=python)
        assert outcome.pairs == [(("a", minor), {4}), (("b", minor), {2})]
        assert "without their module" not in outcome.log


def test_nothing_is_sent_that_was_not_asked_for(run, project):
    assert b"secret" not in sent(run.pack(project(LIBRARY).words))
    script = project({"script.py": "PASSWORD = 'hunter2'\nmapper = lambda line: [(line, 1)]"})
    del sys.modules["script"]
    packed = sent(run.pack(script.mapper))
    assert b"lambda line" in packed
    assert b"hunter2" not in packed


def test_a_named_package_brings_its_data_but_no_hidden_files(run, project):
    project({"bag/stop.py": "", "bag/__init__.py": "", "bag/stop.txt": "the", "bag/.env": ""})

    def mapper(line):
        import importlib
        import pathlib

        folder = pathlib.Path(importlib.import_module(line).__file__).parent
        yield (folder / "stop.txt").read_text(), (folder / ".env").exists()

    assert run(b"bag\n", mapper=mapper, modules=["bag"]).pairs == [("the", False)]


def test_a_function_runs_even_if_the_node_cannot_import_the_rest_of_its_module(run, project):
    service = project(
        {
            "service.py": """
                import functools, os
                DATABASE = os.environ["PYTEST_CURRENT_TEST"]

                @functools.cache
                def double(text):
                    return text * 2

                def mapper(line):
                    yield double(line), 1
            """
        }
    )
    outcome = run(b"a\n", mapper=service.mapper)
    assert outcome.pairs == [("aa", 1)]
    assert "without their module, which raised KeyError" in outcome.log


def test_a_missing_import_names_both_sides_and_the_fix(run):
    def mapper(line):
        import not_on_any_node

        yield line, not_on_any_node

    with pytest.raises(TaskFailedError) as caught:
        run(b"a\n", mapper=mapper)
    report = caught.value.report
    assert report["kind"] == "import"
    for part in ("'not_on_any_node'", "The task ran under Python", "came from Python", "modules="):
        assert part in " ".join([report["message"], *report["advice"]])


def test_another_node_uses_the_matching_python_on_its_path(run, other_pythons):
    def program(name, line):
        (run.folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (run.folder / name).chmod(0o755)

    program("uname", "echo another-node")
    program(f"python3.{sys.version_info.minor}", "exit 127")
    program("python3", f'exec {next(iter(other_pythons))} "$@"')
    program("python", f'CHOSEN=python exec {sys.executable} "$@"')
    run.env["PATH"] = str(run.folder)

    def mapper(line):
        import os

        yield os.environ["CHOSEN"], hash(line)

    first, second = run(b"a\n", b"a\n", mapper=mapper, reduces=0).pairs
    assert first[0] == "python"
    assert first == second  # hash() agrees between tasks


def test_no_interpreter_is_reported_by_the_shell(run):
    python = "/no 'such\" $python"
    with pytest.raises(TaskFailedError) as caught:
        run(b"", python=python)
    report = caught.value.report
    assert (report["kind"], report["attempt"]) == ("interpreter", ATTEMPT)
    assert python in report["message"]


def test_an_archive_whose_base_python_is_missing_names_that_path(run):
    (folder := run.folder / "aioyarnmr-environment/bin").mkdir(parents=True)
    (folder / "python").symlink_to("python3")
    (folder / "python3").symlink_to('/opt/"absent" $HOME/python3.9')
    with pytest.raises(TaskFailedError) as caught:
        run(b"", python_archive="env.tar.gz")
    report = caught.value.report
    assert "a link to /opt/?absent? $HOME/python3.9, which the node lacks" in report["message"]
    assert "python_archive" not in report["advice"][0]


def test_a_scripts_classes_travel_and_the_script_is_not_run_again(run, tmp_path):
    (tmp_path / "script.py").write_text(
        "import pathlib, sys\n"
        "from dataclasses import dataclass\n"
        "from aioyarnmr import Task\n"
        "from tests.python.pipes import Pipes\n"
        "@dataclass\n"
        "class Sale:\n"
        "    price: int\n"
        "def mapper(line, task: Task):\n"
        "    yield 'k', Sale(int(line))\n"
        "def reducer(key, sales):\n"
        "    yield key, sum(sale.price for sale in sales if isinstance(sale, Sale))\n"
        "outcome = Pipes(pathlib.Path(sys.argv[1]))(b'1\\n2\\n', mapper=mapper, reducer=reducer)\n"
        "print(outcome.pairs, repr(outcome.log))\n"
    )
    command = [sys.executable, tmp_path / "script.py", run.folder]
    path = {"PYTHONPATH": ":".join(sys.path)}
    printed = subprocess.check_output(command, env=run.env | path, text=True)
    assert printed.startswith("[('k', 3)]")


async def asynchronous(line):
    yield line, 1


def holding(thing):
    return lambda line: [(line, thing)]


@pytest.mark.parametrize(
    ("definition", "said"),
    [
        ({"mapper": lambda _, line: []}, r"takes \(_, line\), but must take \(line\)"),
        ({"mapper": lambda line: [], "read_as": "pairs"}, r"must take \(key, value\)"),
        ({"reducer": lambda task, key, values: []}, r"\(key, values, task\)"),
        ({"mapper": asynchronous}, "The mapper asynchronous is async"),
        ({"mapper": holding(threading.Lock())}, "uses 'thing', which cannot be sent"),
        ({"mapper": holding(LimitError())}, "a LimitError works only on the client"),
        ({"modules": ["no_such_module"]}, "'no_such_module', which is not a module"),
        ({"modules": ["lxml"]}, "compiled code"),
        ({"python_archive": "env.tar.zst"}, "YARN unpacks only"),
    ],
)
def test_what_would_fail_in_every_task_is_refused_on_the_client(run, definition, said):
    with pytest.raises(JobDefinitionError, match=said):
        run.pack(**definition)


def test_too_much_captured_data_or_source_is_refused(run, project, monkeypatch):
    monkeypatch.setattr(pickling, "MAX_PICKLE_BYTES", 1 << 20)
    monkeypatch.setattr(modules, "MAX_MODULE_BYTES", 10)
    with pytest.raises(LimitError, match="files="):
        run.pack(holding(bytes(2 << 20)))
    with pytest.raises(LimitError, match="requirements="):
        run.pack(project(LIBRARY).words)

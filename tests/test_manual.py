"""Runs the blocks of the manual that are marked to be run. docs/contributing.md has the marks."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"^<!-- (?P<mark>(?:run|continue|save) ?[^\n]*?) -->\n"
    r"```(?P<language>\w*)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
# Runs a file as a script, in which `await` may stand at the top level as it does in a notebook.
PYTHON = """
import ast, asyncio, sys
__file__ = sys.argv[0] = sys.argv.pop(1)
with open(__file__) as _file:
    _rest = eval(compile(_file.read(), __file__, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT))
if _rest:
    asyncio.run(_rest)
"""


@dataclass
class Example:
    mark: str
    language: str
    code: str
    output: str


def examples_in(page):
    examples = []
    for block in BLOCK.finditer(page.read_text()):
        example = Example(**block.groupdict(""))
        assert re.fullmatch(r"run( on hadoop(, slow)?)?|continue|save as \S+", example.mark), page
        if example.mark == "continue":
            examples[-1].code += example.code
            examples[-1].output += "...\n" + example.output
        else:
            examples.append(example)
    return examples


def pages():
    for page in sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")]):
        marks = " ".join(example.mark for example in examples_in(page))
        needs = [pytest.mark.hadoop] * ("on hadoop" in marks)
        needs += [pytest.mark.exhaustive] * (", slow" in marks)
        if marks:
            yield pytest.param(page, id=page.stem, marks=needs)


def is_shown(output, printed):
    """Whether the lines that the page shows were printed, in that order. `...` is any text."""
    lines = [line.rstrip() for line in printed.expandtabs().splitlines()]
    parts = re.split(r"\s*\.\.\.\s*", output.expandtabs().strip())
    return re.search(".*".join(map(re.escape, parts)), "\n".join(lines), re.DOTALL)


@pytest.mark.parametrize("page", list(pages()))
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, request):
    env = {name: value for name, value in os.environ.items() if name != "AIOYARNMR_URL"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    stand_ins = {}
    if request.node.get_closest_marker("hadoop"):
        sandbox, folder = map(request.getfixturevalue, ("sandbox", "folder"))
        env |= {"AIOYARNMR_URL": sandbox.url, "HADOOP_USER_NAME": sandbox.user}
        stand_ins = {r"http://rm\.example\.com:8088": sandbox.url, r"(?<![\w/.])/data\b": folder}
    for number, example in enumerate(examples_in(page)):
        code, output = example.code, example.output
        for shown, real in stand_ins.items():
            code, output = re.sub(shown, real, code), re.sub(shown, real, output)
        if example.mark.startswith("save as "):
            (tmp_path / example.mark.removeprefix("save as ")).write_text(code)
            continue
        file = tmp_path / f"example_{number}.{'py' if example.language == 'python' else 'sh'}"
        file.write_text(code)
        program = [sys.executable, "-c", PYTHON] if file.suffix == ".py" else ["bash", "-e"]
        done = subprocess.run(
            [*program, file], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{file} failed:\n{done.stderr}"
        assert is_shown(output, done.stdout), f"{file} printed:\n{done.stdout}"

"""`run` makes a job of the functions in a file."""

import pytest

from aioyarnmr import Job

TASKS = """\
import os
from helper import split

print("imported")

def mapper(line):
    for word in split(line):
        yield word, int(os.environ.get("WEIGHT", 1))

def total(word, counts):
    yield word, sum(counts)

def broken(line):
    yield 1 / 0, line

if __name__ == "__main__":
    raise SystemExit("run as a script")
"""


@pytest.fixture
def run(offline, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/helper.py").write_text("split = str.split\n")
    (tmp_path / "in").write_text("b a b\n")

    async def run(*flags, name="tasks.py", source=TASKS, code=0):
        (tmp_path / "code" / name).write_text(source)
        words = (f"code/{name}", "--local", "--input", "in", "--output", "out", *flags)
        return await offline("run", *words, cwd=tmp_path, code=code)

    return run


@pytest.mark.parametrize("name", ["word count.py", "json.py", "csv.py"])
async def test_a_file_of_any_name_runs_with_its_own_modules(run, tmp_path, name):
    flags = ("--reducer", "total", "--write-as", "text", "--env", "WEIGHT=2", "--json")
    assert (await run(*flags, name=name)).json["name"] == name
    assert (tmp_path / "out/part-00000").read_text() == "a\t2\nb\t4\n"


async def test_a_failure_shows_the_line_and_keeps_the_old_output(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old").touch()
    done = await run("--mapper", "broken", "--overwrite", code=1)
    assert "yield 1 / 0, line" in done.err
    assert "ZeroDivisionError" in done.err
    assert (tmp_path / "out/old").exists()


@pytest.mark.parametrize(
    ("flags", "file", "words"),
    [
        (["--reducer", "totl"], {}, "no function totl"),
        ([], {"source": "def count(line): ..."}, "from: count."),
        ([], {"source": "\nimport nowhere"}, "line 2 could not be imported. ModuleNotFound"),
        ([], {"source": "def mapper(:"}, "SyntaxError"),
        ([], {"name": "tasks.txt"}, "not a Python file"),
    ],
)
async def test_a_file_that_cannot_serve_is_refused(run, flags, file, words):
    assert words in (await run(*flags, **file, code=2)).err.splitlines()[-1]


JOIN = """\
def mapper(lines):
    return [(line, 1) for line in lines]

def from_json(records):
    return [(record["town"], 10) for record in records]

def reducer(town, counts):
    yield town, sum(counts)
"""


async def test_flags_give_inputs_their_formats_and_sort_the_whole_output(run, tmp_path):
    (tmp_path / "in").write_bytes("town\nÅs\nOslo\nLima\n".encode("latin-1"))
    (tmp_path / "more").write_text('{"town": "Oslo"}\n')
    await run(
        *("--encoding", "latin-1", "--skip-lines", 1, "--batch-size", 2),
        *("--input-with", "more", "read-as=json", "mapper=from_json"),
        *("--total-order", "--reduces", 2, "--write-as", "text", "--write-encoding", "cp1252"),
        source=JOIN,
    )
    parts = [part.read_bytes() for part in sorted(tmp_path.glob("out/part-*"))]
    assert all(parts)
    assert b"".join(parts) == b"Lima\t1\nOslo\t11\n\xc5s\t1\n"


async def test_an_unknown_encoding_is_met_with_its_flag(run, tmp_path):
    (tmp_path / "in").write_bytes(b"caf\xe9\n")
    assert "its own encoding with --encoding," in (await run(code=1)).err
    assert "not 'maper=x'" in (await run("--input-with", "in", "maper=x", code=2)).err


async def test_a_preview_prints_pairs_and_writes_nothing(run, tmp_path):
    (tmp_path / "in").write_text("é a é\nlater\n")
    assert (await run("--reducer", "total", "--preview", 1)).out == '"a"\t1\n"é"\t2\n'
    assert (await run("--preview", "--json")).json[-1] == ["later", 1]
    assert "ZeroDivisionError" in (await run("--mapper", "broken", "--preview", code=1)).err
    assert not (tmp_path / "out").exists()


async def test_a_job_of_another_process_is_an_input(cli, workspace, tmp_path):
    first = Job(
        workspace.cluster,
        inputs=[workspace.input],
        output=workspace.output,
        mapper=lambda line: [((word, len(word)), 1) for word in line.split()[:1]],
    )
    await first.run()
    (tmp_path / "next.py").write_text("def mapper(key, one):\n    yield key[0], key[1]\n")
    flags = "--input-job", first.id, "--output", f"{workspace.output}2", "--preview", "--json"
    shown = await cli("run", tmp_path / "next.py", *flags)
    assert shown.json == [list(key) async for key, _ in first.results()] != []

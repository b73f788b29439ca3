"""The `sandbox` fixture, as other people's test suites meet it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
USES_CLUSTER = """
import pytest

@pytest.mark.asyncio
@pytest.mark.parametrize("turn", range(2))
async def test_in_a_loop_of_its_own(sandbox, turn):
    assert await sandbox.cluster.fs.exists("/user/bob")
"""
TWO_WORKERS = """
import asyncio, pathlib, pytest

@pytest.mark.asyncio
@pytest.mark.parametrize("turn", range(2))
async def test_a_guest_is_the_slower(sandbox, turn):
    await asyncio.sleep(0 if sandbox._warden else 3)
    assert await sandbox.cluster.fs.exists("/user/bob")
    pathlib.Path(f"{turn}.seen").write_text(str(sandbox.folder))
"""


def run_pytest(folder, *options, **variables):
    ours = ("AIOYARNMR_SANDBOX", "REQUIRE_HADOOP", "JAVA_HOME")
    env = {name: value for name, value in os.environ.items() if name not in ours} | variables
    command = [sys.executable, "-m", "pytest", "-ra", "-W", "error", "-p", "no:cacheprovider"]
    command += ["-o", "asyncio_default_fixture_loop_scope=function", *options]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


def test_the_fixture_serves_tests_that_each_have_a_new_loop(sandbox, tmp_path):
    (tmp_path / "test_loops.py").write_text(USES_CLUSTER)
    shutil.copy(ROOT / "docs/examples/testing_with_sandbox.py", tmp_path / "test_example.py")
    assert "= 3 passed in" in run_pytest(tmp_path, AIOYARNMR_SANDBOX=str(sandbox.folder))


@pytest.mark.exhaustive
@pytest.mark.usefixtures("sandbox")  # for its skip when there is no Java
def test_workers_share_one_sandbox_which_lasts_until_the_last_is_done(tmp_path):
    (tmp_path / "test_two.py").write_text(TWO_WORKERS)
    assert "= 2 passed in" in run_pytest(tmp_path, "-n2")
    [folder] = {path.read_text() for path in tmp_path.glob("*.seen")}
    assert not Path(folder).exists()


def test_without_java_tests_skip_with_a_reason_unless_hadoop_is_required(tmp_path):
    (tmp_path / "test_job.py").write_text("def test_job(sandbox): pass")
    report = run_pytest(tmp_path, PATH=str(tmp_path))
    assert "1 skipped" in report
    assert "install Java 17" in report

    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    report = run_pytest(tmp_path, PATH=str(tmp_path), REQUIRE_HADOOP="1")
    assert "1 error" in report
    assert "REQUIRE_HADOOP=1 allows no skip" in report


def test_the_plugin_leaves_the_sandbox_unimported_until_it_is_used():
    code = "import sys, aioyarnmr.testing.plugin; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "aioyarnmr.testing.plugin" in modules
    assert "aioyarnmr.testing.sandbox" not in modules

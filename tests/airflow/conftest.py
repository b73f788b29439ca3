"""A real Airflow, in a virtual environment and a home of its own."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import anyio
import pytest

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


class Airflow:
    def __init__(self, venv, home, **variables):
        self.home, self.bin = home, venv / "bin"
        port = free_port()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "PYTHON"))}
        self.env = inherited | {
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": "3",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "300",
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "true",
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": port,
            "AIRFLOW__API__WORKERS": "1",
            "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
            "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
            "AIRFLOW__METRICS__OTEL_ON": "false",
            "AIRFLOW__TRACES__OTEL_ON": "false",
            "SCARF_ANALYTICS": "false",
            **variables,
        }
        self.url = self.env["AIRFLOW__API__BASE_URL"]

    async def __call__(self, *words, program="airflow", code=0):
        command = [self.bin / program, *words]
        done = await anyio.run_process(
            command, env=self.env, cwd=self.home, check=False, stderr=subprocess.STDOUT
        )
        assert done.returncode == code, done.stdout.decode()[-8000:]
        return done.stdout.decode()

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            return database.execute(sql, values).fetchall()

    def xcoms(self, task):
        tables = {name for (name,) in self.query("select name from sqlite_master")}
        sql = "select key, value from xcom where task_id = ?"
        if "xcom_v2" in tables:
            sql = """select key, value from xcom_v2 x join task_instance t
                     on x.task_instance_id = t.id where t.task_id = ? order by t.try_number"""
        return {key: json.loads(value) for key, value in self.query(sql, task)}

    @contextmanager
    def running(self, *words):
        """One of Airflow's servers, with all that it starts."""
        with (self.home / f"{words[0]}.log").open("ab") as log:
            server = subprocess.Popen(
                [self.bin / "airflow", *words],
                env=self.env,
                cwd=self.home,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield server
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()


@pytest.fixture(scope="session")
def airflow_venv(tmp_path_factory):
    """Airflow pins many packages, so it is kept out of the development environment."""
    venv, uv = tmp_path_factory.mktemp("airflow-venv"), [sys.executable, "-m", "uv", "--quiet"]
    wanted = os.environ.get("TEST_AIRFLOW", "").split()
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    install = [*uv, "pip", "install", "--python", venv, *wanted, "--editable", f"{ROOT}[airflow]"]
    subprocess.run(install, check=True)
    yield venv
    shutil.rmtree(venv)


@pytest.fixture
async def airflow(airflow_venv, sandbox, folder, tmp_path):
    """Its DAGs are the file `dags.py`, and its default connection is the sandbox."""
    address = sandbox.url.replace("://", f"://{sandbox.user}@")
    airflow = Airflow(airflow_venv, tmp_path, AIRFLOW_CONN_MAPREDUCE_DEFAULT=address, DATA=folder)
    (tmp_path / "dags").mkdir()
    shutil.copy(Path(__file__).with_name("dags.py"), tmp_path / "dags")
    await airflow("db", "migrate")
    return airflow

"""Runs a Java source file on Hadoop's classpath, to learn what Hadoop's own classes do."""

import os

import anyio


async def run_java(sandbox, source, *arguments, env=None):
    classpath = f"{sandbox.conf_dir}:{sandbox.classpath}:{sandbox.streaming_jar}"
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", classpath, source, *arguments]
    variables = {**os.environ, "HADOOP_USER_NAME": sandbox.user, **(env or {})}
    done = await anyio.run_process(list(map(str, command)), env=variables, check=False)
    assert done.returncode == 0, done.stderr.decode()

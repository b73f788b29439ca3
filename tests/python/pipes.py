"""Runs packed tasks as plain subprocesses, as the runtime's own docstring describes them."""

import json
import os
import struct
import subprocess
from dataclasses import dataclass
from operator import itemgetter

from aioyarnmr.definition import JobDefinition
from aioyarnmr.python import pack
from aioyarnmr.results import decode_lines

ATTEMPT = "attempt_1_0001_m_000000_0"
INPUT_FILE = "hdfs://nn/data/a b.txt"


class TaskFailedError(Exception):
    def __init__(self, log):
        super().__init__(log)
        self.log = log
        self.report = json.loads(log.splitlines()[-1].removeprefix("aioyarnmr:failure:"))


@dataclass
class Outcome:
    output: bytes
    log: str
    output_format: str

    @property
    def pairs(self):
        return list(decode_lines(self.output.split(b"\n")[:-1], self.output_format))


def records_of(data):
    """Each rawbytes record's key, and the whole record."""
    start = 0
    while start < len(data):
        key_end = start + 4 + struct.unpack_from(">I", data, start)[0]
        end = key_end + 4 + struct.unpack_from(">I", data, key_end)[0]
        yield data[start + 4 : key_end], data[start:end]
        start = end


class Pipes:
    def __init__(self, folder):
        self.folder = folder
        self.env = {
            "PATH": os.environ["PATH"],
            "mapreduce_task_attempt_id": ATTEMPT,
            "mapreduce_map_input_file": INPUT_FILE,
        }

    def pack(self, mapper=None, combiner=None, reducer=None, *, reduces=1, **settings):
        settings = JobDefinition(**settings)
        packed = pack(mapper, combiner, reducer, settings, num_reduce_tasks=reduces)
        for name, content in packed.files.items():
            (self.folder / name).write_bytes(content)
        return packed

    def task(self, command, data):
        done = subprocess.run(
            ["/bin/bash", "-c", command],
            input=data,
            capture_output=True,
            cwd=self.folder,
            env=self.env,
        )
        if done.returncode:
            raise TaskFailedError(done.stderr.decode())
        return done.stdout, done.stderr.decode()

    def __call__(self, *splits, **definition):
        """One map task for each split, then a sort and one reduce task."""
        packed = self.pack(**definition)
        outputs, logs = zip(*(self.task(packed.map_command, s) for s in splits), strict=True)
        output, log = b"".join(outputs), "".join(logs)
        if packed.reduce_command:
            records = sorted(records_of(output), key=itemgetter(0))
            output, more = self.task(packed.reduce_command, b"".join(map(itemgetter(1), records)))
            log += more
        return Outcome(output, log, packed.conf["aioyarnmr.output.format"])

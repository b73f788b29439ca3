"""Reading back the splits that a submitter wrote to job.split."""

import struct
from io import BytesIO
from pathlib import Path

from aioyarnmr.models.writable import read_text
from aioyarnmr.runners.local.support import check_readable
from aioyarnmr.runners.local.worker.spec import FileRange

SCHEME = "file://"
_HEADER = len(b"SPL") + 4


def read_splits(job_folder: str) -> list[list[FileRange]]:
    """Each map's ranges. Call it in a thread."""
    data = Path(job_folder, "job.split").read_bytes()
    stream = BytesIO(data)
    stream.seek(_HEADER)

    def numbers(layout: str) -> tuple[int, ...]:
        return struct.unpack(f">{layout}", stream.read(struct.calcsize(f">{layout}")))

    def path() -> str:
        check_readable(found := read_text(stream).removeprefix(SCHEME))
        return found

    splits: list[list[FileRange]] = []
    while stream.tell() < len(data):
        if read_text(stream).endswith(".CombineFileSplit"):
            _, count = numbers("qi")
            lengths = numbers(f"{count}q4x")
            paths = [path() for _ in range(count)]
            splits.append(list(zip(paths, numbers(f"4x{count}q"), lengths, strict=True)))
        else:
            file, (start, length) = path(), numbers("qq")
            splits.append([(file, start, length)])
    return splits

"""WebHDFS, beside HdfsCLI and fsspec."""

import hashlib
import random
import shutil

from benchmarks import texts
from benchmarks.bench import Sample, python

LARGE = {"HdfsCLI": ("hdfscli", 1.2), "fsspec": ("fsspec", None)}
SMALL = {"HdfsCLI": ("hdfscli", 2), "HdfsCLI on 8 threads": ("hdfscli-8", 1)}


async def measure(bench):
    large = bench.new_local_path()
    large.write_bytes(random.Random(1).randbytes(100_000_000))
    small = texts.write(bench.new_local_path(), texts.prose(), 2, files=500)
    for name, local, peers in (("100 MB", large, LARGE), ("500 small files", small, SMALL)):
        for direction, source in (("up", local), ("down", await bench.upload(local))):
            async for row in bench.race(
                f"WebHDFS, {name} {direction}",
                _side(bench, "aioyarnmr", direction, source),
                {
                    peer: (_side(bench, client, direction, source), target)
                    for peer, (client, target) in peers.items()
                },
                turns=2,
            ):
                yield row


def _side(bench, client, direction, source):
    async def side():
        copy = bench.new_local_path()
        target = bench.new_path() if direction == "up" else copy / "copy"
        copy.mkdir()
        url = bench.sandbox.webhdfs_url
        figures = await bench.ask(*python("copy_files.py", client, direction, url, source, target))
        if direction == "up":
            await bench.cluster.fs.download(target, copy / "copy")
        content = hashlib.sha256()
        for file in sorted(path for path in copy.rglob("*") if path.is_file()):
            content.update(file.read_bytes())
        shutil.rmtree(copy)
        return Sample(figures["seconds"], content.hexdigest(), figures["megabytes"])

    return side

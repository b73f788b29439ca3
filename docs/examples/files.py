import asyncio
import tempfile
from pathlib import Path

from aioyarnmr import Cluster


async def main(scratch: Path) -> None:
    notes = f"notes-{scratch.name}"  # relative, so it is in your home on HDFS
    async with Cluster() as cluster:
        fs = cluster.fs
        await fs.write_bytes(f"{notes}/monday.txt", b"rain\nwind\n")
        await fs.download(notes, scratch / "notes")
        await fs.upload(scratch / "notes", f"{notes}/copy")

        for file in await fs.glob(f"{notes}/*/*.txt"):
            print(file.name, file.length)
        async with fs.open(f"{notes}/copy/monday.txt") as reader:
            async for line in reader.lines():
                print(line.decode(), end="")

        await fs.delete(notes, recursive=True)


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(Path(folder)))

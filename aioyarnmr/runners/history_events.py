"""The events in a job's history file, which Hadoop writes as Avro: binary, or JSON."""

import asyncio
import io
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from aioyarnmr.hdfs.reader import FileReader

CHUNK_BYTES = 256 * 1024

Event = tuple[str, dict[str, Any]]


async def read_events(file: FileReader) -> AsyncGenerator[Event]:
    """Each event's type and fields, as the file streams in.

    Raises:
        ValueError: It is no history file.
    """
    form, schema = (await file.readline()).strip(), await file.readline()
    if form not in (b"Avro-Binary", b"Avro-Json"):
        raise ValueError("it does not begin as a history file does")
    records = _binary(file, schema) if form == b"Avro-Binary" else _json(file)
    async with aclosing(records):
        async for record in records:
            yield record["type"], record["event"]
            await asyncio.sleep(0)


async def _binary(file: FileReader, schema_text: bytes) -> AsyncGenerator[Any]:
    import fastavro

    schema, unread = fastavro.parse_schema(json.loads(schema_text)), b""
    while chunk := await file.read(max(CHUNK_BYTES, len(unread))):
        data, position = unread + chunk, 0
        stream = io.BytesIO(data)
        # Records have no framing: only reading one shows that it runs on into the next chunk.
        with suppress(EOFError, IndexError):
            while True:
                record = fastavro.schemaless_reader(stream, schema, None)
                position = stream.tell()
                yield record
        unread = data[position:]


async def _json(file: FileReader) -> AsyncGenerator[Any]:
    while line := await file.readline():
        if line.strip():
            yield json.loads(line, object_hook=_unwrap_union)


def _unwrap_union(fields: dict[str, Any]) -> Any:
    """A union's value is wrapped in the name of its type."""
    name = next(iter(fields), "")
    is_union = len(fields) == 1 and (name == "string" or name.startswith("org.apache.hadoop."))
    return fields[name] if is_union else fields

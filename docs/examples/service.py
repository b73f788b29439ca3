"""A web service that counts each day's words, and may be restarted at any moment.

AIOYARNMR_URL=http://rm.example.com:8088 DATA=/data uvicorn service:app
"""

import asyncio
import os
from contextlib import asynccontextmanager
from datetime import date

from fastapi import FastAPI, WebSocket
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse

from aioyarnmr import AioYarnMRError, Cluster, Job, JobFailedError, JobNotFoundError, JobStateError

DATA, QUEUE = os.environ["DATA"], os.environ.get("QUEUE", "default")
HTTP_STATUS = {
    JobNotFoundError: 404,
    FileNotFoundError: 404,
    JobStateError: 409,
    JobFailedError: 409,
}

cluster = Cluster()


@asynccontextmanager
async def lifespan(app):
    async with cluster:  # closing it kills no job
        yield


app = FastAPI(lifespan=lifespan)


def words(line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


@app.put("/days/{day}")
async def submit(day: date):
    job = Job(
        cluster,
        name=f"words of {day}",
        inputs=[f"{DATA}/text/{day}"],
        output=f"{DATA}/counts/{day}",
        mapper=words,
        reducer=total,
        queue=QUEUE,
        idempotency_key=f"{DATA}/counts/{day}",  # a repeat gets the same job, from any process
    )
    await job.submit()
    return {"id": job.id}


@app.websocket("/jobs/{job_id}/progress")
async def progress(socket: WebSocket, job_id: str):
    job = await cluster.get_job(job_id)  # the id is all that a restarted service needs
    await socket.accept()

    async def send_changes():
        async for status in job.watch():
            await socket.send_json(jsonable_encoder(status))
        await socket.close()

    async with asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(send_changes())
        await socket.receive()  # until either side hangs up
        sending.cancel()


@app.get("/jobs/{job_id}/counts")
async def counts(job_id: str):
    job = await cluster.get_job(job_id)
    return {word: count async for word, count in job.results()}


@app.exception_handler(AioYarnMRError)
async def explain(request, error):
    status = next((code for kind, code in HTTP_STATUS.items() if isinstance(error, kind)), 502)
    return JSONResponse({"detail": str(error)}, status)

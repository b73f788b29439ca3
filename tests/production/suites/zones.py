"""Encryption zones under Kerberos, with Hadoop's own key server."""

import uuid

import httpx
import pytest

from aioyarnmr import JobDefinitionError, SubmissionError
from tests.production.suites.drivers import parked
from tests.production.suites.support import check_word_count, word_count
from tests.support.jobs import TEXT


@pytest.fixture(scope="module")
async def zone(sandbox):
    """An encryption zone that holds `in.txt`."""
    path = f"/user/{sandbox.user}/zone-{uuid.uuid4().hex[:8]}"
    await sandbox.create_encryption_zone(path)
    await sandbox.cluster.fs.write_bytes(f"{path}/in.txt", TEXT)
    return path


class TestZones:
    async def test_a_job_reads_and_replaces_encrypted_files(self, sandbox, workspace, zone):
        fs, output = workspace.cluster.fs, f"{zone}/counts"
        await fs.write_bytes(f"{output}/old", b"old")
        job = word_count(workspace, inputs=[f"{zone}/in.txt"], output=output, overwrite=True)
        await job.run()
        await check_word_count(job)
        assert not await fs.exists(f"{output}/old")
        assert (await fs.stat(f"{output}/part-00000")).encrypted

    async def test_a_zone_is_not_replaced_by_a_plain_folder(self, workspace, zone):
        with pytest.raises(JobDefinitionError, match="would not be encrypted"):
            await workspace.parked(output=zone, overwrite=True).submit()
        assert await workspace.cluster.fs.read_bytes(f"{zone}/in.txt") == TEXT

    async def test_only_a_job_that_needs_the_key_server_is_refused_without_it(
        self, sandbox, workspace, zone, dead_url
    ):
        server = httpx.URL(sandbox.kms_url).netloc.decode()
        walled = {"hosts": {server: dead_url.removeprefix("http://")}, "retries": 0}
        needs = [
            {"inputs": [f"{zone}/in.txt"]},
            {"inputs": [f"{zone}/in*.txt"], "mapper": str.split},
            {"output": f"{zone}/refused"},
            {"files": [f"hdfs://{zone}/in.txt"]},
        ]
        before = await workspace.cluster.fs.listdir(zone)
        async with sandbox.connect(**walled) as cluster:
            for need in needs:
                words = rf"{zone}\S* is in an encryption zone.*{server}.*get_credentials"
                with pytest.raises(SubmissionError, match=words):
                    await workspace.parked(cluster, **need).submit()
            with pytest.raises(SubmissionError, match="Java's client gives every job a token"):
                await parked(sandbox, workspace, cluster).submit()
            assert await workspace.leftovers() == []
            assert await workspace.cluster.fs.listdir(zone) == before
            await workspace.parked(cluster).submit()

        # As the error advises.
        tokens = await workspace.cluster.get_credentials()
        async with sandbox.connect(auth=tokens, **walled) as cluster:
            await workspace.parked(cluster, output=f"{workspace.output}2", **needs[0]).submit()

import pytest

from aioyarnmr import Cluster
from tests.tables.warehouse import Warehouse


@pytest.fixture
async def house(tmp_path):
    async with Cluster.local() as cluster:
        yield Warehouse(cluster, str(tmp_path))

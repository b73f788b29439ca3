"""Tables on the client: finding their files, learning their columns, and reading them back.

Only `listing` can be imported without pyarrow.
"""

import importlib

import anyio.to_thread

from aioyarnmr.formats import check_tables_extra


async def import_reading() -> None:
    """Import `reading`, and with it pyarrow, without holding up the event loop."""
    await anyio.to_thread.run_sync(check_tables_extra)
    await anyio.to_thread.run_sync(importlib.import_module, f"{__name__}.reading")

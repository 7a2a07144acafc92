"""The service with no broker: one process, and one SQLite file."""

import asyncio
from pathlib import Path

from stream.assess import Assessor
from stream.service.backend import Companions
from stream.service.embedded.backend import HISTORY_BYTES, serving
from stream.service.embedded.state_file import StoreError
from stream.service.sequences import KEEP_CLOSED
from stream.service.signals import on_stop

__all__ = ["HISTORY_BYTES", "StoreError", "serve", "serving"]


def serve(
    assessor: Assessor,
    path: Path,
    companions: Companions,
    history_bytes: int = HISTORY_BYTES,
    keep_closed: int = KEEP_CLOSED,
) -> None:
    """Serve until SIGTERM or SIGINT, then answer the requests under way. Raises StoreError."""

    async def until_stopped() -> None:
        stopped = asyncio.Event()
        on_stop(stopped.set)
        async with serving(assessor, path, history_bytes, keep_closed) as backend, companions(backend):
            await stopped.wait()

    asyncio.run(until_stopped())

"""Starts the workers first, so that they warm up while the relay's own libraries load."""

import asyncio
from collections.abc import Callable
from importlib import import_module

from confvfi.workers.pool import WorkerPool
from confvfi_server.settings import Settings
from confvfi_server.settings.logs import start_logging


async def launch(settings: Settings, say: Callable[[str], None]) -> None:
    start_logging(settings)
    pool = WorkerPool(settings.model, settings.device, settings.workers or None)
    warming = asyncio.create_task(pool.start())
    try:
        await asyncio.to_thread(import_module, "confvfi_server.server")
        from confvfi_server.server import run_relay

        await run_relay(settings, pool, warming, say)
    finally:
        await pool.close()
        await asyncio.gather(warming, return_exceptions=True)

"""A real `confvfi serve` on loopback, and what it uses of the machine."""

import asyncio
import os
import re
import signal
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx
import psutil

from confvfi.errors import ConfvfiError

_KEPT_VARIABLES = ("CONFVFI_WORKERS", "CONFVFI_MEDIA_PROCESSES")
_ROOMY = ("MAX_STREAMS", "MAX_VIEWERS", "MAX_HALF_OPEN", "MAX_REQUESTS_PER_S")


@dataclass(frozen=True)
class Usage:
    at: float
    cpu_seconds: float  # of all its processes
    worker_cpu_seconds: float
    own_cpu_seconds: float  # of this process, which makes the load
    memory_bytes: int


def family(pid: int) -> list[psutil.Process]:
    """A process and its children."""
    process = psutil.Process(pid)
    return [process, *process.children()]


def cpu_seconds(processes: list[psutil.Process]) -> dict[int, float]:
    return {process.pid: sum(process.cpu_times()[:2]) for process in processes}


class RelayProcess:
    def __init__(self, pid: int, http: httpx.AsyncClient) -> None:
        self.http = http
        self.processes = family(pid)

    async def usage(self) -> Usage:
        workers = {worker["pid"] for worker in (await self.http.get("/api/v1/workers")).json()}
        cpu = cpu_seconds(self.processes)
        return Usage(
            time.monotonic(),
            sum(cpu.values()),
            sum(cpu[pid] for pid in workers & cpu.keys()),
            time.process_time(),
            sum(process.memory_info().rss for process in self.processes),
        )


@asynccontextmanager
async def serving(model: str, device: str) -> AsyncIterator[RelayProcess]:
    """It has the default settings, but for its limits and the numbers of its processes."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name in _KEPT_VARIABLES or not name.upper().startswith("CONFVFI_")
    }
    variables |= {f"CONFVFI_{limit}": "1000000" for limit in _ROOMY}
    variables["CONFVFI_MEDIA_ADDRESSES"] = '["127.0.0.1"]'
    command = ["-P", "-m", "confvfi", "serve", "--port=0", f"--model={model}", f"--device={device}"]
    process = await asyncio.create_subprocess_exec(
        sys.executable, *command, env=variables, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert process.stdout
        greeting = (await process.stdout.readline() + await process.stdout.readline()).decode()
        if not (found := re.search(r"(http://\S+)\s+confvfi: ready", greeting)):
            raise ConfvfiError("the relay did not start")
        async with httpx.AsyncClient(base_url=found[1], trust_env=False, timeout=60) as http:
            yield RelayProcess(process.pid, http)
    finally:
        if process.returncode is None:
            process.send_signal(signal.SIGINT)
        await process.wait()

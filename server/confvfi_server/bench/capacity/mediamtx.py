"""MediaMTX on loopback, as the baseline of a server that only forwards."""

import asyncio
import json
import socket
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import httpx

from confvfi.errors import ConfvfiError
from confvfi_server.bench.network.link import LOOPBACK

PROGRAM = "mediamtx"
ROUTE = "/{name}/{protocol}"


@asynccontextmanager
async def running() -> AsyncIterator[tuple[int, httpx.AsyncClient]]:
    """Gives its process ID and a client."""
    address = _free_address(socket.SOCK_STREAM)
    config = dict.fromkeys(("rtsp", "rtmp", "hls", "srt", "webrtcIPsFromInterfaces"), False) | {
        "webrtcAddress": address,
        "webrtcLocalUDPAddress": _free_address(socket.SOCK_DGRAM),
        "webrtcAdditionalHosts": [LOOPBACK],
        "webrtcICEServers2": [],
        "paths": {"all_others": {}},
        "logLevel": "error",
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "mediamtx.yml")).write_text(json.dumps(config))
        process = await asyncio.create_subprocess_exec(PROGRAM, path, cwd=folder)
        transport = httpx.AsyncHTTPTransport(retries=5)  # until it listens
        try:
            async with httpx.AsyncClient(base_url=f"http://{address}", transport=transport) as http:
                yield process.pid, http
        except httpx.ConnectError as error:
            raise ConfvfiError("MediaMTX did not start") from error
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()


def _free_address(kind: socket.SocketKind) -> str:
    with socket.socket(type=kind) as probe:
        probe.bind((LOOPBACK, 0))
        return f"{LOOPBACK}:{probe.getsockname()[1]}"

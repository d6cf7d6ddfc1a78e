"""The program that runs in a media process."""

import asyncio
import gc
import os
import pickle
import socket
import sys
from typing import Any

from confvfi.heap import keep_freed_memory
from confvfi.workers.spawning import exit_with_parent
from confvfi_server.common.metrics import Metrics
from confvfi_server.host.media_host import MediaHost
from confvfi_server.processes.borrower import Borrower
from confvfi_server.processes.link import Link
from confvfi_server.processes.shelf import Shelf
from confvfi_server.settings import Settings
from confvfi_server.settings.logs import start_logging


class Servant:
    """Everything that the front may ask of this process."""

    def __init__(self, media: MediaHost, borrower: Borrower) -> None:
        self._media = media
        self.stands, self.rendered = borrower.stands, borrower.rendered

    def __getattr__(self, method: str) -> Any:
        return getattr(self._media, method)


async def serve(settings: Settings, connection: socket.socket, shelf: Shelf) -> None:
    link = Link()
    borrower = Borrower(link, shelf)
    link.servant = Servant(MediaHost(settings, Metrics(), borrower), borrower)
    gc.freeze()
    await link.open(connection)
    await link.closed.wait()
    os._exit(0)


def main(channel: str, memory: str) -> None:
    settings: Settings = pickle.load(sys.stdin.buffer)
    exit_with_parent()
    keep_freed_memory()
    start_logging(settings)
    asyncio.run(serve(settings, socket.socket(fileno=int(channel)), Shelf(int(memory))))


if __name__ == "__main__":
    main(*sys.argv[1:])

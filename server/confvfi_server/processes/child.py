"""The program that runs in a media process."""

import gc

from confvfi.workers.client import PoolClient, PoolConfig
from confvfi.workers.ipc.rpc import Connection
from confvfi.workers.ipc.supervisor import run_child
from confvfi_server.common.errors import HttpError
from confvfi_server.common.metrics import Metrics
from confvfi_server.host.media_host import MediaHost
from confvfi_server.settings import Settings
from confvfi_server.settings.logs import start_logging


class Bootstrap:
    """The handler of the front's first message. A `MediaHost` handles all the others."""

    def __init__(self) -> None:
        self.connection = Connection(self, expected=HttpError)

    def start(self, settings: Settings, pool: PoolConfig, addresses: list[int]) -> None:
        start_logging(settings)
        workers = PoolClient(pool)
        workers.connect(addresses)
        self.connection.handler = MediaHost(settings, Metrics(), self.connection, workers)
        gc.freeze()


if __name__ == "__main__":
    run_child(Bootstrap().connection)

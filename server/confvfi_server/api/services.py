"""What the routes serve."""

from confvfi_server.api.demo.rooms import Rooms
from confvfi_server.bridges.manager import Bridges
from confvfi_server.control.collectors import Telemetry
from confvfi_server.control.relay import Relay


class Services:
    """The relay and all that is built on it, started and closed as one, with or without HTTP."""

    def __init__(self, relay: Relay) -> None:
        self.relay = relay
        self.bridges = Bridges(relay)
        self.rooms = Rooms(relay.settings.max_room_size, relay.settings.max_streams)
        self.telemetry = Telemetry(relay)

    async def start(self) -> None:
        await self.relay.start()
        await self.bridges.start()

    async def drain(self) -> None:
        """Copies never end by themselves, and their viewers have the originals to go back to."""
        await self.relay.drain()
        await self.bridges.close()

    async def close(self) -> None:
        """Copies are withdrawn while their media processes still run."""
        await self.bridges.close()
        await self.relay.close()

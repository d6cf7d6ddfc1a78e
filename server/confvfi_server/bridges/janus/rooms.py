"""Reads Janus's list of rooms: how many publishers each takes, and which have people in them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from confvfi.tasks import cancel_once
from confvfi_server.bridges.bridge import Bridge
from confvfi_server.bridges.janus.room import Room
from confvfi_server.bridges.janus.session import JanusSession, revealed
from confvfi_server.bridges.janus.transports import Json
from confvfi_server.bridges.progress import Progress, State
from confvfi_server.bridges.web import Web
from confvfi_server.settings.bridges import ALL_ROOMS, JanusConfig

Listing = Callable[[], Awaitable[dict[int | str, Json]]]

_ARRIVALS_SECONDS = 1
_CAPACITY_SECONDS = 10  # a room's limit can be edited


async def search(bridge: Bridge, config: JanusConfig, web: Web, progress: Progress) -> None:
    janus = JanusSession(config, web)
    async with AsyncExitStack() as cleanup:
        await janus.open(cleanup)
        handle = await janus.attach(cleanup)

        async def listing() -> dict[int | str, Json]:
            reply = await janus.send(
                handle, {"request": "list"} | revealed(admin_key=config.admin_key)
            )
            return {entry["room"]: entry for entry in reply["list"]}

        if config.room == ALL_ROOMS:
            await _attend_all(bridge, config, web, listing, progress)
        else:
            await _attend_one(Room(bridge, config, web, config.room), config, listing, progress)


async def _attend_one(
    room: Room, config: JanusConfig, listing: Listing, progress: Progress
) -> None:
    attending = asyncio.create_task(room.attend(progress))
    try:
        while not attending.done():
            entry = (await listing()).get(config.room, {})
            room.set_capacity(entry.get("max_publishers", config.publishers))
            await asyncio.wait([attending], timeout=_CAPACITY_SECONDS)
        attending.result()
    finally:
        cancel_once(attending)
        await asyncio.gather(attending, return_exceptions=True)


async def _attend_all(
    bridge: Bridge, config: JanusConfig, web: Web, listing: Listing, progress: Progress
) -> None:
    """The bridge leaves a room where it is alone, or an application would never see it empty."""
    attended: dict[int | str, tuple[Room, asyncio.Task[None]]] = {}
    try:
        while True:
            entries = await listing()
            for name, (room, task) in list(attended.items()):
                if task.done():
                    del attended[name]
                elif entries.get(name, {}).get("num_participants", 0) <= room.joined:
                    cancel_once(task)
            for name, entry in entries.items():
                if entry["num_participants"] and name not in attended:
                    room = Room(bridge, config, web, name)
                    attended[name] = room, bridge.discover(room.attend, room.prefix)
                if name in attended:
                    attended[name][0].set_capacity(entry["max_publishers"])
            progress.reach(State.WAITING)
            await asyncio.sleep(_ARRIVALS_SECONDS)
    finally:
        for _, task in attended.values():
            cancel_once(task)
        await asyncio.gather(*(task for _, task in attended.values()), return_exceptions=True)

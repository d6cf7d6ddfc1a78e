"""People in a VideoRoom. They speak Janus's API by themselves, not through the bridge's code."""

import asyncio
import itertools

from aiortc import RTCSessionDescription

from confvfi_server.rtc import addresses
from confvfi_server.settings import Settings
from tests.bridges.clients import Publisher, Viewer
from tests.workers.helpers import soon

ADDRESS = "10.99.0.1"  # in the namespace; Janus does not answer 127.0.0.1


async def describe(client):
    addresses.place(client.peer, Settings(media_addresses=[ADDRESS]))
    await client.peer.setLocalDescription()
    return client.peer.localDescription.sdp


class Users:
    def __init__(self, janus, http, peers):
        self.janus, self.http, self.peers = janus, http, peers
        self.transactions = map(str, itertools.count())

    async def publish(self, feed, room=1234, edit=str, token=None, **options):
        client = self.peers(Publisher(self.http, **options))
        join = {"ptype": "publisher", "id": feed, "display": f"user {feed}", "token": token or ""}
        offer = {"type": "offer", "sdp": edit(await describe(client)), "trickle": False}
        client.handle = await self.attach()
        reply = await self.ask(client.handle, "joinandconfigure", room, offer, **join)
        answer = reply["jsep"]["sdp"].replace("H265", "VP8")
        await client.peer.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        return client

    async def watch(self, feed, room=1234):
        viewer, handle = self.peers(Viewer(self.http)), await self.attach()
        reply = await self.ask(handle, "join", room, ptype="subscriber", streams=[{"feed": feed}])
        await viewer.peer.setRemoteDescription(RTCSessionDescription(reply["jsep"]["sdp"], "offer"))
        viewer.offered = reply["jsep"]["sdp"]
        viewer.tap()
        await self.ask(handle, "start", room, {"type": "answer", "sdp": await describe(viewer)})
        return viewer

    async def publishers(self, *displays, room=1234, patience=60):
        """Waits for exactly these, and returns their feeds."""
        handle, give_up = await self.attach(), soon(patience)
        while True:
            reply = await self.ask(handle, "listparticipants", room)
            found = reply["plugindata"]["data"]["participants"]
            feeds = [(one["display"], one["id"]) for one in found if one["publisher"]]
            if sorted(display for display, _ in feeds) == sorted(displays):
                return dict(feeds)
            assert soon(0) < give_up, feeds
            await asyncio.sleep(0.1)

    async def alone(self, room):
        """Waits until nobody at all is in the room."""
        handle, give_up = await self.attach(), soon(60)
        while (await self.ask(handle, "listparticipants", room))["plugindata"]["data"][
            "participants"
        ]:
            assert soon(0) < give_up
            await asyncio.sleep(0.1)

    async def attach(self):
        session = f"{self.janus.url}/{(await self.post(self.janus.url, 'create'))['data']['id']}"
        reply = await self.post(session, "attach", plugin="janus.plugin.videoroom")
        return f"{session}/{reply['data']['id']}"

    async def ask(self, handle, request, room=1234, jsep=None, **fields):
        body = {"request": request, "room": room, "pin": self.janus.PIN, **fields}
        reply = await self.post(handle, "message", body=body, **({"jsep": jsep} if jsep else {}))
        transaction, secret = reply["transaction"], {"apisecret": self.janus.SECRET}
        while reply["janus"] == "ack" or reply.get("transaction") != transaction:
            reply = (await self.http.get(handle.rpartition("/")[0], params=secret)).json()
        assert "error" not in reply["plugindata"]["data"], reply
        return reply

    async def post(self, url, verb, **fields):
        request = {"janus": verb, "transaction": next(self.transactions), **fields}
        return (await self.http.post(url, json=request | {"apisecret": self.janus.SECRET})).json()

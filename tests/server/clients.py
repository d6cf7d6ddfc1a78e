"""WHIP and WHEP clients on aiortc, kept on loopback."""

import asyncio
import itertools
import time
from fractions import Fraction

import av
import numpy as np
from aiortc import (
    MediaStreamTrack,
    RTCConfiguration,
    RTCPeerConnection,
    RTCRtpSender,
    RTCSessionDescription,
)

from confvfi.media.frames import Image, to_picture
from confvfi.media.picture import Picture
from confvfi_server.codecs.encoder import Encoder
from confvfi_server.common.frames import Codec
from confvfi_server.common.metrics import Metrics
from confvfi_server.rtc import addresses, hooks
from confvfi_server.settings import Settings
from tests.footage import scene, video_frame

SDP = {"Content-Type": "application/sdp"}
STEP = 12  # of the camera's marker from one frame to the next


class Paced(MediaStreamTrack):
    def __init__(self, rate):
        super().__init__()
        self.rate, self.counter, self.start = rate, itertools.count(), None

    async def next_index(self):
        index = next(self.counter)
        self.start = self.start or time.monotonic()
        await asyncio.sleep(self.start + index / self.rate - time.monotonic())
        return index


class Camera(Paced):
    """A still scene whose U plane counts frames, so a cross-fade shows which instant it is."""

    kind = "video"
    size, seed = (160, 96), 0

    async def recv(self):
        index = await self.next_index()
        still = scene(0, *self.size, seed=self.seed)
        marker = np.full_like(still.u, 4 * STEP + STEP * (index % 12))
        frame = video_frame(Picture(still.y, marker, still.v))
        frame.pts = round(90_000 * index / self.rate)
        frame.time_base = Fraction(1, 90_000)
        return frame


class Microphone(Paced):
    """Packets that hold the time at which they were sent. The relay never decodes them."""

    kind = "audio"

    async def recv(self):
        index = await self.next_index()
        packet = av.Packet(repr(time.monotonic()).encode())
        packet.pts, packet.time_base = 960 * index, Fraction(1, 48_000)
        return packet


def encoded(camera, codec, sender):
    frames = asyncio.Queue()
    encoder = Encoder(codec, Metrics(), frames.put_nowait, camera.stop)
    hooks.on_key_frame_request(sender, encoder.request_key_frame)

    async def take():
        frame = await camera.recv()
        encoder.add(Image(to_picture(frame), frame), frame.pts)
        return await frames.get()

    return take


def decoder_for(codec):
    decoder = av.CodecContext.create("libdav1d" if codec == "AV1" else codec.lower(), "r")
    decoder.thread_count = 1
    return decoder


class Client:
    def __init__(self, http):
        self.http = http
        self.peer = RTCPeerConnection(RTCConfiguration(iceServers=[]))

    def add(self, source, direction, codec=None):
        transceiver = self.peer.addTransceiver(source, direction)
        if codec:
            known = RTCRtpSender.getCapabilities(transceiver.kind).codecs
            transceiver.setCodecPreferences([c for c in known if c.name in (codec, "rtx")])
        if codec in (Codec.VP9, Codec.AV1) and direction == "sendonly":  # aiortc cannot encode them
            hooks.send_from(transceiver.sender, encoded(source, Codec(codec), transceiver.sender))
        return transceiver

    async def offer(self):
        addresses.place(self.peer, Settings(media_addresses=["127.0.0.1"]))
        await self.peer.setLocalDescription()
        return self.peer.localDescription.sdp

    async def connect(self, url):
        response = await self.http.post(url, content=await self.offer(), headers=SDP)
        assert response.status_code == 201, response.text
        self.location, self.answer = response.headers["Location"], response.text
        await self.peer.setRemoteDescription(RTCSessionDescription(response.text, "answer"))
        return self

    def fall_silent(self):
        """As if its cable were pulled: not even a goodbye gets out."""
        for connection in hooks.transport._ice_connections(self.peer):
            for protocol in connection._protocols:
                protocol.transport.sendto = lambda *_: None


class Publisher(Client):
    def __init__(self, http, fps=10, codec="VP8", sound=False):
        super().__init__(http)
        self.camera = Camera(fps)
        self.sender = self.add(self.camera, "sendonly", codec).sender
        if sound:
            self.add(Microphone(50), "sendonly", "opus")

    def shift_clock(self, ticks):
        """Done on the wire, because encoders refuse a step back."""
        send = self.sender._set_header_extensions

        def shifted(packet, audio_level):
            packet.timestamp = (packet.timestamp + ticks) % 2**32
            send(packet, audio_level)

        self.sender._set_header_extensions = shifted


class Viewer(Client):
    def __init__(self, http, codec=None):
        super().__init__(http)
        self.frames, self.sound = [], []
        self.receiver = self.add("video", "recvonly", codec).receiver
        hooks.tap_video(self.receiver, self.frames.append)
        hooks.tap_audio(
            self.add("audio", "recvonly").receiver,
            lambda packet: self.sound.append((packet, time.monotonic() - float(packet.data))),
        )

    def pictures(self):
        decoder = decoder_for(next(codec for codec in Codec if f"{codec}/" in self.answer))
        packets = [av.Packet(frame.data) for frame in self.frames]
        return [to_picture(frame) for packet in packets for frame in decoder.decode(packet)]

    def instants(self):
        """Which camera frame each picture shows, modulo 12; a filled one is a fraction."""
        return [float(np.median(picture.u)) / STEP - 4 for picture in self.pictures()]

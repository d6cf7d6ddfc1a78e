"""A plain RTP peer whose every packet the tests choose."""

import asyncio
import itertools
import socket
import time
from fractions import Fraction

from aiortc import rtp
from aiortc.codecs.base import EncoderConfig
from aiortc.codecs.vpx import Vp8Encoder

from tests.bridges.motion import FPS, picture
from tests.bridges.servers import free_port
from tests.footage import video_frame


class Socket(asyncio.DatagramProtocol):
    def __init__(self):
        self.rtp, self.rtcp = [], []

    def connection_made(self, transport):
        self.transport, self.port = transport, transport.get_extra_info("sockname")[1]

    def datagram_received(self, data, address):
        self.heard_from = address[1]
        if rtp.is_rtcp(data):
            self.rtcp += rtp.RtcpPacket.parse(data)
        else:
            self.rtp.append((rtp.RtpPacket.parse(data), time.monotonic()))

    def send(self, data, port):
        self.transport.sendto(bytes(data), ("127.0.0.1", port))

    def reports(self, kind):
        return [packet for packet in self.rtcp if isinstance(packet, kind)]


class Peer:
    """Like mediasoup, it puts both tracks and their RTCP on one port each way."""

    def __init__(self, source, sink):
        self.source, self.sink, self.port = source, sink, free_port(socket.SOCK_DGRAM)
        self.encoder, self.sequence = Vp8Encoder(), {1: 65530, 2: 0}
        self.config = {"kind": "rtp", "name": "plain", "codec": "VP8"} | {
            side: {
                "video": {"port": port, "payload_type": 101, "ssrc": first},
                "audio": {"port": port, "payload_type": 100, "ssrc": first + 1},
            }
            for side, port, first in (("source", self.port, 1), ("sink", sink.port, 3))
        }

    def packet(self, ssrc, timestamp, payload, marker=0):
        self.sequence[ssrc] = (self.sequence[ssrc] + 1) % 2**16
        number = self.sequence[ssrc]
        return rtp.RtpPacket(102 - ssrc, marker, number, timestamp, ssrc, payload).serialize()

    def frame(self, index):
        frame = video_frame(picture(index))
        frame.pts, frame.time_base = index, Fraction(1, FPS)
        parts, stamp = self.encoder.encode(
            frame, config=EncoderConfig(max_payload_size=1200), force_keyframe=index % FPS == 0
        )
        return [self.packet(1, stamp, part, n == len(parts)) for n, part in enumerate(parts, 1)]

    def send(self, packets, through=None):
        for packet in packets:
            (through or self.source).send(packet, self.port)

    async def play(self, sound_lag=0):
        """Each packet of sound holds the index of the picture that it goes with."""
        start = time.monotonic()
        for tick in itertools.count():
            await asyncio.sleep(start + tick / FPS - time.monotonic())
            seen, heard = tick + max(sound_lag, 0), tick + max(-sound_lag, 0)
            self.send([*self.frame(seen), self.packet(2, heard * 4800, b"%d" % heard)])
            for ssrc, rate in ((1, 90_000), (2, 48_000)):
                info = rtp.RtcpSenderInfo((2**62) + tick * 2**32 // FPS, tick * rate // FPS, 0, 0)
                self.send([rtp.RtcpSrPacket(ssrc, info)])

    def copied(self, ssrc):
        return [(packet, at) for packet, at in self.sink.rtp if packet.ssrc == ssrc]

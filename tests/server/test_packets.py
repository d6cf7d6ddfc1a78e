"""The short cuts for RTP give what aiortc's own way gives."""

import asyncio
from contextlib import suppress

import pytest
from aiortc import RTCRtpCodecParameters, RTCRtpHeaderExtensionParameters, rtp
from aiortc.codecs import depayload
from aiortc.rtcrtpparameters import RTCRtpSendParameters

from confvfi_server.common.frames import Encoded
from confvfi_server.rtc import hooks
from confvfi_server.rtc.hooks.negotiation import PLAYOUT_DELAY
from confvfi_server.stream.egress.protection import Protection
from tests.workers.helpers import until

EXTENSIONS = [
    RTCRtpHeaderExtensionParameters(1, "urn:ietf:params:rtp-hdrext:sdes:mid"),
    RTCRtpHeaderExtensionParameters(
        3, "http://www.webrtc.org/experiments/rtp-hdrext/abs-send-time"
    ),
]


@pytest.mark.parametrize("name", ["VP8", "H264"])
async def test_frames_become_whole_packets_that_can_be_sent_again(name):
    codec = RTCRtpCodecParameters(f"video/{name}", 90_000, payloadType=96)
    repair = RTCRtpCodecParameters("video/rtx", 90_000, payloadType=97, parameters={"apt": 96})
    parameters = RTCRtpSendParameters([codec, repair], EXTENSIONS, muxId="cam")
    known, sent, frames = rtp.HeaderExtensionsMap(), [], asyncio.Queue()
    known.configure(parameters)
    transport = hooks.PlainTransport(
        lambda data, rtcp: rtcp or sent.append(rtp.RtpPacket.parse(data, known))
    )
    sender, data = transport.sender("video", 7), b"\0\0\0\1\x65" + bytes(range(1, 251)) * 12
    hooks.send_from(sender, frames.get)
    await sender.send(parameters)
    for count, timestamp in enumerate((2**32 - 1000, 2000), start=1):
        frames.put_nowait(Encoded(data, timestamp, is_key=count == 1))
        await until(lambda count=count: len(sent) == 3 * count)
    first = sent[0]
    assert b"".join(depayload(codec, packet.payload) for packet in sent) == 2 * data
    assert [(p.marker, p.sequence_number - first.sequence_number) for p in sent] == [
        (number % 3 == 2, number) for number in range(6)
    ]
    assert (sent[3].timestamp - first.timestamp) % 2**32 == 3000
    assert {(p.ssrc, p.payload_type, p.extensions.mid) for p in sent} == {(7, 96, "cam")}
    assert sent[3].extensions.abs_send_time != first.extensions.abs_send_time

    await transport.take(bytes(rtp.RtcpRtpfbPacket(1, 9, 7, [sent[1].sequence_number])))
    assert rtp.unwrap_rtx(sent[6], 96, 7).payload == sent[1].payload
    [report] = (await sender.getStats()).values()
    assert report.packetsSent == 7

    # Copies must not flood a narrow link, and a key frame makes earlier packets useless.
    await transport.take(bytes(rtp.RtcpRtpfbPacket(1, 9, 7, [sent[1].sequence_number])) * 4)
    assert len(sent) == 8
    frames.put_nowait(Encoded(data, 5000))
    await until(lambda: len(sent) == 11)
    await transport.take(bytes(rtp.RtcpRtpfbPacket(1, 9, 7, [sent[2].sequence_number])))
    assert len(sent) == 11
    await sender.stop()


async def test_a_lossy_viewer_is_asked_to_buffer_and_padding_is_sent_as_retransmissions():
    codec = RTCRtpCodecParameters("video/VP8", 90_000, payloadType=96)
    repair = RTCRtpCodecParameters("video/rtx", 90_000, payloadType=97, parameters={"apt": 96})
    playout = RTCRtpHeaderExtensionParameters(5, PLAYOUT_DELAY)
    sent, frames, protection = [], asyncio.Queue(), Protection()
    transport = hooks.PlainTransport(lambda data, rtcp: rtcp or sent.append(data))
    sender, protection.playout_delay, protection.copies = transport.sender("video", 7), 90 * 170, 1
    hooks.send_from(sender, frames.get, protection, lambda: 1500)
    await sender.send(RTCRtpSendParameters([codec, repair], [*EXTENSIONS, playout], muxId="0"))
    frames.put_nowait(Encoded(bytes(3400), 0))
    await until(lambda: len(sent) == 5)
    assert all(b"\x52\x01\x13\xe8" in data[:32] for data in sent[:3])  # from 170 ms to 10 s
    await transport.take(bytes(rtp.RtcpRtpfbPacket(1, 9, 7, [int.from_bytes(sent[0][2:4])])))
    assert [data[1] & 0x7F for data in sent] == [96] * 3 + [97] * 4
    await sender.stop()


async def test_rtp_skips_the_queue_and_a_damaged_packet_is_ignored(rig):
    publisher = await rig.publish()
    viewer = await rig.watch()
    await until(lambda: viewer.frames)
    session = rig.relay.media.sessions.find(*publisher.location.split("/")[2:])
    connection = session._peer.getTransceivers()[0].receiver.transport.transport._connection
    queued, pair, seen = [], connection._nominated[1], len(viewer.frames)
    connection.data_received = lambda data, component: queued.append(data)
    for junk in (b"\x80", b"\x80\x60" + bytes(40), b"\x80\x60" + bytes(2000)):
        pair.protocol.datagram_received(junk, pair.remote_addr)
    await until(lambda: len(viewer.frames) > seen + 3)
    assert all(map(rtp.is_rtcp, queued))

    theirs = publisher.sender.transport.transport._connection._nominated[1].protocol.transport
    burst = [b"\x80\xc8" + bytes(1000)] * 20
    with suppress(BlockingIOError):  # a short packet of the camera's would end the burst
        while True:
            pair.protocol.transport._sock.recv(2048)
    for datagram in burst[1:]:
        theirs.sendto(datagram, pair.local_addr)
    pair.protocol.datagram_received(burst[0], pair.remote_addr)
    assert queued.count(burst[0]) == 20  # in one turn of the loop

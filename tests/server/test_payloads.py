"""VP9 and AV1 in RTP, from real encoders and as other senders write them; and profiles."""

import random

import pytest

from confvfi_server.codecs import av1, vp9
from confvfi_server.codecs.h264 import ProfileLevel
from confvfi_server.common.errors import HttpError
from confvfi_server.common.frames import Codec
from confvfi_server.rtc.offer import codecs_to_offer, read_offer
from tests.server.clients import Viewer
from tests.server.test_queues import encode


@pytest.mark.parametrize("codec", [Codec.VP9, Codec.AV1])
async def test_frames_come_back_whole_from_packets_of_any_size(codec):
    frames, _ = await encode(codec, 3)
    module, extra = (vp9, [7]) if codec is Codec.VP9 else (av1, [])
    for frame in frames:
        assert module.is_key(frame.data) == frame.is_key
        for size in range(20, 200):
            payloads = module.packetize(frame.data, size, *extra)
            assert max(map(len, payloads)) <= size
            assert module.depacketize(payloads) == frame.data
            assert [n for n, p in enumerate(payloads) if module.starts_key(p)] == [0] * frame.is_key


def test_av1_packets_part_only_inside_an_obu():
    for length in range(1, 120):
        frame = b"\x12\0" + 3 * (bytes([0x32, length]) + bytes(length))
        payloads = av1.packetize(frame, 40)
        assert all(payload[0] & 0x40 for payload in payloads[:-1])
        assert max(map(len, payloads)) <= 40
        assert av1.depacketize(payloads) == frame


def test_vp9_layers_become_a_superframe():
    structure = b"\x38" + bytes(8) + b"\2\x04r\x08rr"  # two sizes, and a group of two pictures
    payloads = [b"\xaa\x80\1LT" + structure + b"lo", b"\xa4\x80\1LTw", b"", b"\xfc\1L\3\2high"]
    assert vp9.depacketize(payloads) == b"lowhigh\xd9\3\0\0\0\4\0\0\0\xd9"


@pytest.mark.parametrize("module", [vp9, av1])
def test_nonsense_raises_nothing(module):
    rng = random.Random(0)
    for _ in range(3000):
        payloads = [rng.randbytes(rng.randrange(12)) for _ in range(rng.randrange(12))]
        frame = module.depacketize(payloads)
        assert not (module.is_key(frame) and not frame)
        assert not any(module.starts_key(payload) for payload in payloads if len(payload) < 2)


@pytest.mark.parametrize(("codec", "name"), [("VP9", "profile-id"), ("AV1", "profile")])
async def test_only_profile_0_is_taken(rig, codec, name):
    offer = await rig.client(Viewer, codec=codec).offer()
    assert read_offer(offer.encode(), "recvonly").formats[0].capability.name == codec
    with pytest.raises(HttpError, match=f"{codec} in profile 2"):
        read_offer(offer.replace(f"{name}=0", f"{name}=2").encode(), "recvonly")


@pytest.mark.parametrize(
    ("sent", "first"), [("42c01e", "42001f"), ("4d401f", "4d001f"), ("640028", "64001f")]
)
def test_a_sink_is_offered_the_streams_own_h264_profile_first(sent, first):
    offered = codecs_to_offer("video", "H264", ProfileLevel.parse(sent))
    assert offered[0].parameters["profile-level-id"] == first

"""Offers as other programs write them, and ffmpeg itself."""

import base64
import re

import av
import pytest
from aiortc import RTCSessionDescription

from confvfi_server.codecs import h264
from confvfi_server.rtc.offer import read_offer
from confvfi_server.rtc.receive.receiver import RtpReceiver
from tests.server.clients import SDP, Publisher, Viewer
from tests.server.conftest import configured
from tests.server.programs import running
from tests.workers.helpers import until

OFFER = f"""v=0
o=- 1 2 IN IP4 127.0.0.1
s=-
t=0 0
a=group:BUNDLE 1
m=video 9 UDP/TLS/RTP/SAVPF 106 105
c=IN IP4 0.0.0.0
a=ice-ufrag:name
a=ice-pwd:{"p" * 32}
a=fingerprint:sha-256 {":".join(["AB"] * 32)}
a=setup:passive
a=mid:1
a=sendonly
a=rtcp-mux
a=rtpmap:106 H264/90000
a=fmtp:106 level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42000a
a=rtcp-fb:106 nack
a=rtpmap:105 rtx/90000
a=fmtp:105 apt=106
a=ssrc-group:FID 7 8
a=ssrc:7 cname:sender
"""


def viewer_offer(*profiles):
    head, _ = OFFER.replace("sendonly", "recvonly").split("a=rtpmap", 1)
    formats = {str(100 + index): profile for index, profile in enumerate(profiles)}
    return head.replace("106 105", " ".join(formats)) + "".join(
        f"a=rtpmap:{number} H264/90000\na=fmtp:{number} packetization-mode=1;{parameters}\n"
        for number, parameters in formats.items()
    )


@pytest.mark.parametrize(
    ("old", "new", "answered"),
    [
        ("a=sendonly\n", "", "a=recvonly"),
        ("BUNDLE 1", "BUNDLE 0 1", "a=group:BUNDLE 1\r"),
        ("v=0", "\ufeffv=0", "a=recvonly"),
        ("106", "41", "SAVPF 41 105\r"),
        ("105", "35", "a=fmtp:35 apt=106"),
        ("H264", "h264", "H264/90000"),
        *(("42000a", label, f"={label}") for label in ("4d4028", "640c33", "640828", "64003c")),
    ],
)
async def test_an_unusual_offer_is_answered_in_its_own_terms(rig, old, new, answered):
    response = await rig.http.post("/whip/a", content=OFFER.replace(old, new), headers=SDP)
    assert response.status_code == 201, response.text
    assert answered in response.text


@pytest.mark.parametrize(
    ("offer", "status", "reason"),
    [
        (OFFER.replace("42000a", "f4000a"), 422, "is H.264 High 4:4:4 (f4000a); the relay needs"),
        (OFFER.replace("42000a", "6e001f"), 422, "H.264 High 10"),
        (OFFER.replace("42000a", "7a001f"), 422, "H.264 High 4:2:2"),
        (OFFER.replace("mode=1", "mode=0"), 422, "in packetization mode 0"),
        (OFFER.replace("106", "70"), 422, "payload type 70"),
        (OFFER.replace("H264/90000", "H264/1000"), 422, "clock rate of 1000"),
        (OFFER.replace("42000a", "42"), 400, "42 is no profile-level-id"),
        (OFFER.replace("mode=1", "mode"), 400, "packetization-mode has no value"),
        (OFFER + "m=text 9 RTP/AVP 98\na=mid:2\n", 400, "a section of text"),
        (OFFER.replace("video 9", "video 0"), 422, "no sendonly video"),
        (OFFER.replace("a=sendonly\n", "").replace("m=", "a=recvonly\nm=", 1), 422, "no sendonly"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_refusal_names_its_cause(rig, offer, status, reason):
    response = await rig.http.post("/whip/a", content=offer, headers=SDP)
    assert (response.status_code, reason in response.text) == (status, True), response.text


@pytest.mark.parametrize(
    ("sent", "offered", "answered"),
    [
        ("640028", "42e01f 4d001f 64001f", "640028"),
        ("640028", "42e01f 4d001f f4001f", "f40028"),
        ("4d400a", "42e01f 4d001f 64001f", "4d001f"),
        ("42c020", "42e01f 64001f", "42e020"),
    ],
)
@pytest.mark.parametrize("any_level", [0, 1])
async def test_a_viewer_is_told_the_profile_and_level(rig, sent, offered, answered, any_level):
    await rig.http.post("/whip/a", content=OFFER.replace("42000a", sent), headers=SDP)
    prefix = f"level-asymmetry-allowed={any_level};profile-level-id="
    offer = viewer_offer(*(prefix + label for label in offered.split()))
    answer = (await rig.http.post("/whep/a", content=offer, headers=SDP)).text
    assert re.findall(r"level-id=(\w+)", answer) == [answered if any_level else answered[:4] + "1f"]


async def test_parameter_sets_may_come_only_in_the_offer(rig):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 160, 96, "yuv420p"
    encoder.flags |= av.codec.context.Flags.global_header
    encoder.options = {"tune": "zerolatency", "profile": "baseline"}
    encoder.open()
    publisher = rig.client(Publisher, codec="H264")
    film = publisher.camera.recv

    async def encoded():
        [packet] = encoder.encode(frame := await film())
        assert h264.profile_level_of(bytes(packet)) is None
        packet.pts, packet.time_base = 9000 * len(sent), frame.time_base
        sent.append(packet)
        return packet

    sent, publisher.camera.recv = [], encoded
    sets = b",".join(map(base64.b64encode, h264.nal_units(encoder.extradata))).decode()
    offer = (await publisher.offer()).replace("mode=1", f"mode=1;sprop-parameter-sets={sets}")
    answer = (await rig.http.post("/whip/a", content=offer, headers=SDP)).text
    await publisher.peer.setRemoteDescription(RTCSessionDescription(answer, "answer"))
    await until(lambda: rig.metric("frames_in_total") >= 3)


def ffmpeg(relay, profile):
    return f"""ffmpeg-whip -v error -re -f lavfi -i testsrc2=size=320x180:rate=30 -c:v libx264
        -profile:v {profile} -tune zerolatency -g 15 -f whip -handshake_timeout 60000
        http://{relay}/whip/a""".split()


@pytest.mark.needs("ffmpeg-whip")
@configured(peer_timeout_s=60)
async def test_ffmpegs_retransmissions_are_used(rig, tmp_path, monkeypatch):
    add = RtpReceiver.add

    def lossy(receiver, codec, ssrc, sequence, fragment, *, retransmitted):
        if retransmitted or sequence % 20:
            add(receiver, codec, ssrc, sequence, fragment, retransmitted=retransmitted)

    monkeypatch.setattr(RtpReceiver, "add", lossy)
    async with running(ffmpeg(await rig.listen(), "baseline"), tmp_path):
        await until(lambda: (rig.metric("packets_total", fate="recovered") or 0) >= 5, seconds=30)


@pytest.mark.needs("ffmpeg-whip")
@configured(peer_timeout_s=60)
async def test_high_profile_is_forwarded_only_to_viewers_that_offer_it(rig, tmp_path):
    async with running(ffmpeg(await rig.listen(), "high"), tmp_path):
        await until(lambda: rig.metric("frames_in_total"))
        able, plain = await rig.watch("a?variant=original"), rig.client(Viewer)
        baseline = read_offer(OFFER.encode(), "sendonly").formats[0].capability
        plain.peer.getTransceivers()[0].setCodecPreferences([baseline])
        await plain.connect("/whep/a")
        await until(lambda: able.frames and plain.frames)
    for viewer, name in [(able, "High"), (plain, "Baseline")]:
        label = h264.ProfileLevel.parse(re.search(r"level-id=(\w+)", viewer.answer)[1])
        assert (label.name, h264.profile_level_of(viewer.frames[0].data).name) == (name, name)
        assert viewer.pictures()

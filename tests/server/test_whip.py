"""WHIP and WHEP beyond the offer, the addresses in an answer, and other people's clients."""

import asyncio
import json
import re
import socket

import pytest

from confvfi.errors import ConfvfiError
from confvfi_server.control.tokens import publish, watch
from confvfi_server.rtc.addresses import check_addresses, media_addresses
from confvfi_server.settings import Settings
from tests.bridges.servers import free_port
from tests.server.clients import SDP, Publisher
from tests.server.conftest import ADMIN, Rig, both_layouts, configured
from tests.server.programs import running
from tests.workers.helpers import until

TURN = {"url": "turn:127.0.0.1:3478?transport=udp", "username": "me", "credential": 'a"b'}


@configured(admin_token=ADMIN, ice_servers=[{"url": "stun:127.0.0.1"}, TURN])
async def test_ice_servers_are_named_only_to_those_who_may_connect(rig):
    links = [
        '<stun:127.0.0.1>; rel="ice-server"',
        f'<{TURN["url"]}>; rel="ice-server"; username="me"; credential="a\\"b"; '
        'credential-type="password"',
    ]
    for token, expected in [(None, []), (rig.token(watch("a")), []), (ADMIN, links)]:
        response = await rig.holding(token).options("/whip/a")
        assert (response.status_code, response.headers.get_list("Link")) == (200, expected)
    created = await rig.http.post(
        "/whip/a", content=await rig.client(Publisher).offer(), headers=SDP
    )
    assert created.headers.get_list("Link") == links


@both_layouts()
async def test_trickled_candidates_are_accepted_and_an_ice_restart_is_refused(rig):
    publisher = await rig.publish()
    same = re.search(r"a=ice-ufrag:\S+", publisher.peer.localDescription.sdp)[0]
    candidate = "\r\na=candidate:1 1 udp 1 127.0.0.1 9 typ host\r\n"
    for body, headers, status in [
        (same + candidate, {}, 204),
        (same + candidate, {"If-Match": '"1"'}, 204),
        (same + candidate, {"If-Match": '"2"'}, 412),
        (same + candidate, SDP, 415),
        ("a=ice-ufrag:anew" + candidate, {"If-Match": "*"}, 422),
        ("hello", {}, 400),
    ]:
        headers = {"Content-Type": "application/trickle-ice-sdpfrag"} | headers
        response = await rig.http.patch(publisher.location, content=body, headers=headers)
        assert response.status_code == status
    assert (await rig.http.delete(publisher.location.replace("/a/", "/b/"))).status_code == 404
    assert (await rig.http.get(publisher.location)).status_code == 204
    assert (await rig.http.delete(publisher.location)).status_code == 200
    assert (await rig.http.get(publisher.location)).status_code == 404


async def test_the_answer_keeps_to_the_port_range_and_puts_the_public_address_first():
    port = free_port(socket.SOCK_DGRAM)
    rig = Rig(media_ports=(port, port), public_ip="127.0.0.2")
    try:
        publisher = await rig.publish(sound=True)
        candidates = re.findall(r"a=candidate:\S+ 1 udp \d+ (\S+) (\d+)", publisher.answer)
        assert candidates[:2] == [("127.0.0.2", str(port)), ("127.0.0.1", str(port))]
        await until(lambda: rig.metric("frames_in_total"))
        offer = await rig.client(Publisher).offer()
        refused = await rig.http.post("/whip/b", content=offer, headers=SDP)
        assert (refused.status_code, "is in use" in refused.text) == (503, True)
        assert list(rig.relay.streams) == ["a"]
    finally:
        await rig.close()


def test_interfaces_are_chosen_by_name():
    loopback = socket.if_indextoname(1)
    assert "127.0.0.1" in media_addresses(Settings(media_interfaces=[loopback]))
    with pytest.raises(ConfvfiError, match=f"nonesuch is not one of .*{loopback}"):
        check_addresses(Settings(media_interfaces=["nonesuch"]))


@configured(max_half_open=2)
async def test_sessions_that_never_connect_are_limited_and_a_call_goes_on(rig):
    await rig.publish()
    viewer = await rig.watch()
    await until(lambda: viewer.frames and not rig.metric("half_open_sessions"))
    offer = await rig.client(Publisher).offer()
    replies = [await rig.http.post(f"/whip/{n}", content=offer, headers=SDP) for n in range(3)]
    assert [reply.status_code for reply in replies] == [201, 201, 429]
    seen = len(viewer.frames)
    await until(lambda: len(viewer.frames) > seen)


@pytest.mark.needs("ffmpeg-whip", "mediamtx")
@configured(admin_token=ADMIN, budget_ms=400, peer_timeout_s=60)
async def test_ffmpeg_publishes_and_mediamtx_pulls_a_filled_stream(warm, tmp_path):
    relay, rtsp = await warm.listen(), f"127.0.0.1:{free_port()}"
    source = {"source": f"whep://{relay}/whep/a", "whepBearerToken": warm.token(watch("a"))}
    config = dict.fromkeys(("rtmp", "hls", "srt", "webrtc"), False)
    config |= {"rtspAddress": rtsp, "rtspTransports": ["tcp"], "paths": {"copy": source}}
    (tmp_path / "mediamtx.yml").write_text(json.dumps(config))
    publishing = f"""ffmpeg-whip -v error -re -f lavfi -i testsrc2=size=160x96:rate=10
        -re -f lavfi -i sine=r=48000 -c:v libx264 -profile:v baseline -tune zerolatency -g 10
        -c:a libopus -ac 2 -f whip -handshake_timeout 60000
        -authorization {warm.token(publish("a"))} http://{relay}/whip/a"""
    reading = f"ffmpeg-whip -v error -rtsp_transport tcp -i rtsp://{rtsp}/copy -frames:v 45"
    async with running(publishing.split(), tmp_path) as ffmpeg:
        await until(lambda: warm.metric("frames_in_total"))
        await warm.http.patch("/api/v1/streams/a", json={"screen": "never"})
        async with running(["mediamtx", "mediamtx.yml"], tmp_path) as mediamtx:
            await until(lambda: re.search(r"2 tracks \(.*H264", mediamtx.log.read_text()))
            checksums = ["-c", "copy", "-f", "framecrc", "-"]
            async with running(reading.split() + checksums, tmp_path) as reader:
                assert await reader.wait() == 0
        ffmpeg.terminate()
        await asyncio.wait_for(ffmpeg.wait(), 60)
        assert "a" not in warm.relay.streams, ffmpeg.log.read_text()
    times = [int(pts) for pts in re.findall(r"^0, +\S+ +(\d+),", reader.log.read_text(), re.M)]
    assert len(times) > 1.5 * 10 * (times[-1] - times[0]) / 90_000

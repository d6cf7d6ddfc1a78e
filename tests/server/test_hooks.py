"""Each private aiortc hook, between two plain peers."""

import time

import pytest
from aioice import ice
from aiortc import RTCRtpCodecParameters
from aiortc.rtp import RTCP_PSFB_FIR, RtcpPsfbPacket, RtpPacket

from confvfi.timeline.ticks import rtp_step
from confvfi_server.rtc import addresses, hooks
from confvfi_server.rtc.offer import read_offer
from confvfi_server.settings import Settings
from tests.server.clients import Publisher, Viewer
from tests.workers.helpers import until


@pytest.fixture
async def pair(rig):
    publisher, viewer = rig.client(Publisher, fps=30, sound=True), rig.client(Viewer)
    await publisher.offer()
    await viewer.peer.setRemoteDescription(publisher.peer.localDescription)
    viewer.answer = await viewer.offer()
    await publisher.peer.setRemoteDescription(viewer.peer.localDescription)
    await until(lambda: viewer.frames)
    return publisher, viewer


async def test_gathering_offers_exactly_the_chosen_address(pair):
    lines = [line for line in pair[1].answer.splitlines() if line.startswith("a=candidate")]
    assert {line.split()[4] for line in lines} == {"127.0.0.1"}


async def test_gathering_offers_loopback_on_a_machine_with_nothing_else(rig, monkeypatch):
    monkeypatch.setattr(addresses, "get_host_addresses", lambda *_: [])
    peer = rig.client(Viewer).peer
    addresses.place(peer, Settings())
    await peer.setLocalDescription()
    assert " 127.0.0.1 " in peer.localDescription.sdp


async def test_tap_video_gives_whole_frames_and_a_step_back_stays_a_step_back(pair):
    publisher, viewer = pair
    assert viewer.frames[0].is_key
    assert viewer.pictures()[0].y.shape == (96, 160)
    publisher.shift_clock(-4000)
    seen = len(viewer.frames)
    await until(lambda: len(viewer.frames) >= seen + 8)
    times = [frame.timestamp for frame in viewer.frames]
    assert all(0 <= stamp < 2**32 for stamp in times)
    assert min(map(rtp_step, times, times[1:])) == pytest.approx(-1000, abs=2)


async def test_tap_audio_gives_the_packets_as_they_were_sent(pair):
    await until(lambda: len(pair[1].sound) >= 2)
    (first, _), (second, _) = pair[1].sound[:2]
    assert float(first.data) < float(second.data)
    assert rtp_step(first.timestamp, second.timestamp) == 960


async def test_a_key_frame_request_is_sent_and_heard(pair):
    publisher, viewer = pair
    heard = []
    hooks.on_key_frame_request(publisher.sender, lambda: heard.append(True))
    await hooks.ask_for_key_frame(viewer.receiver)
    await until(lambda: heard, seconds=10)


async def test_a_fir_is_offered_and_brings_a_key_frame_of_the_stream_that_it_names(rig):
    await rig.publish(fps=30)
    viewer = await rig.watch("a?variant=original")
    assert "ccm fir" in viewer.answer
    await until(lambda: len(viewer.frames) >= 15)
    (source,) = viewer.receiver.getSynchronizationSources()
    viewer.frames.clear()
    entries = b"".join(ssrc.to_bytes(4) + bytes(4) for ssrc in (1, source.source))
    await viewer.receiver._send_rtcp([RtcpPsfbPacket(RTCP_PSFB_FIR, 9, 0, entries)])
    await until(lambda: any(frame.is_key for frame in viewer.frames), seconds=10)


async def test_reports_are_heard_at_both_ends(pair):
    publisher, viewer = pair
    clocks, estimates, losses, requests = [], [], [], []
    hooks.on_sender_report(viewer.receiver, lambda *report: clocks.append(report))
    hooks.on_reception_report(publisher.sender, estimates.append, losses.append, requests.append)
    hooks.correct_sender_reports(publisher.sender, lambda: 100 * 90_000)
    await viewer.receiver._send_rtcp_nack(publisher.sender._ssrc, [7, 9])
    await until(lambda: clocks and estimates and losses and requests, seconds=20)
    assert rtp_step(viewer.frames[-1].timestamp, clocks[-1][0]) / 90_000 == pytest.approx(
        100, abs=10
    )
    assert clocks[-1][1] - 2_208_988_800 == pytest.approx(time.time(), abs=30)
    assert (requests[0], losses[0].loss) == (2, 0)
    assert estimates[0] > 1000
    assert 0 <= losses[-1].round_trip < 5 * 90_000


async def test_a_simulcast_layers_retransmissions_are_placed_by_its_name(pair):
    receiver = pair[1].receiver
    for ssrc, field in ((5, "rtp_stream_id"), (6, "repaired_rtp_stream_id")):
        packet = RtpPacket(payload_type=1, ssrc=ssrc)
        setattr(packet.extensions, field, "f")
        await receiver._handle_rtp_packet(packet, arrival_time_ms=0)
    assert vars(receiver)["_RTCRtpReceiver__rtx_ssrc"] == {6: 5}
    assert "repaired-rtp-stream-id" in pair[1].answer


async def test_packets_heard_rise_at_both_ends(pair):
    for client in pair:
        start = hooks.packets_heard(client.peer)
        await until(lambda c=client, start=start: hooks.packets_heard(c.peer) > start, seconds=10)


@pytest.mark.parametrize("profile", ["42e01f", "4d0028", "640c1f", "640032"])
def test_every_common_h264_profile_is_usable(profile):
    parameters = {"packetization-mode": "1", "profile-level-id": profile}
    offered = RTCRtpCodecParameters("video/H264", 90_000, payloadType=120, parameters=parameters)
    assert [codec.payloadType for codec in hooks.usable_codecs("video", [offered])] == [120]


async def test_unanswered_consent_checks_end_a_viewer_but_not_a_publisher(rig, monkeypatch):
    monkeypatch.setattr(ice, "CONSENT_INTERVAL", 0.2)
    monkeypatch.setattr(ice, "CONSENT_FAILURES", 3)
    publisher, viewer = await rig.publish(), await rig.watch()
    await until(lambda: viewer.frames)
    for client in (publisher, viewer):
        [connection] = hooks.transport._ice_connections(client.peer)
        connection.request_received = lambda *_: None
    await until(lambda: not rig.metric("viewers"), seconds=20)
    seen = rig.metric("frames_in_total")
    await until(lambda: rig.metric("frames_in_total") > seen + 10, seconds=20)


async def test_an_offers_addresses_never_reach_aiortc(rig):
    sdp = await rig.client(Publisher).offer()
    assert "a=candidate" in sdp
    assert "candidate" not in read_offer(sdp.encode(), "sendonly").sdp

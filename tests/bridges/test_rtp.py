import asyncio
import shutil
import signal
import socket
import statistics
from pathlib import Path

import av
import pytest
from aiortc import rtp
from aiortc.codecs.vpx import vp8_depayload

from confvfi.media.frames import to_picture
from tests.bridges import manual
from tests.bridges.motion import FPS, PERIOD, assert_smooth, instant, picture
from tests.bridges.rtp_peer import Peer, Socket
from tests.bridges.servers import free_port
from tests.footage import write_video
from tests.server.conftest import Rig
from tests.workers.helpers import until

FFMPEG = ("ffmpeg", "-v", "error")


@pytest.fixture
def ports():
    """The manual's ports, each moved to a free pair: ffmpeg puts RTCP just above RTP."""
    chosen, held = {}, []
    for port in (5004, 5006, 6004, 6006):
        while port not in chosen:
            low = free_port(socket.SOCK_DGRAM)
            held += [socket.socket(type=socket.SOCK_DGRAM) for _ in range(2)]
            try:
                held[-2].bind(("127.0.0.1", low))
                held[-1].bind(("127.0.0.1", low + 1))
            except OSError:
                continue
            chosen |= {port: low, port + 1: low + 1}
    for udp in held:
        udp.close()
    return chosen


def recorded(path):
    try:
        with av.open(path) as recording:
            packets = [p for p in recording.demux(video=0) if p.size]
            return [(bytes(p), float(p.pts * p.time_base)) for p in packets[:-1]]
    except (av.FFmpegError, IndexError):  # not written yet
        return []


@pytest.mark.needs("ffmpeg")
@pytest.mark.usefixtures("headroom")
async def test_ffmpeg_gets_a_smooth_copy_and_may_leave_and_return(ports, sidecars, spawn, tmp_path):
    sidecar = await sidecars(bridges=[manual.bridge("rtp", ports)])
    await sidecar.warm_up()
    assert (await sidecar.in_state("plain", "waiting"))["last_error"] is None
    write_video(tmp_path / "pan.mkv", map(picture, range(PERIOD)), rate=FPS)
    (tmp_path / "copy.sdp").write_text(manual.example("rtp", "sdp", ports))

    async def publish():
        return await spawn(
            *(*FFMPEG, "-re", "-stream_loop", -1, "-i", tmp_path / "pan.mkv"),
            *("-re", "-f", "lavfi", "-i", "sine=r=48000"),
            *("-map", "0:v", "-c:v", "libvpx", "-deadline", "realtime", "-b:v", "500k", "-g", FPS),
            *("-payload_type", 96, "-ssrc", 1111, "-rtpflags", "send_bye"),
            *("-f", "rtp", f"rtp://127.0.0.1:{ports[5004]}?localaddr=127.0.0.1"),
            *("-map", "1:a", "-c:a", "libopus", "-payload_type", 111, "-ssrc", 2222),
            *("-f", "rtp", f"rtp://127.0.0.1:{ports[5006]}?localaddr=127.0.0.1"),
        )

    publisher = await publish()
    await sidecar.in_state("plain", "live")
    viewer = await spawn(  # it joins late, and cannot ask for a key frame
        *(*FFMPEG, "-protocol_whitelist", "file,udp,rtp", "-localaddr", "127.0.0.1"),
        *("-fpsprobesize", 0, "-listen_timeout", 60),
        *("-i", tmp_path / "copy.sdp", "-c", "copy", "-flush_packets", 1, tmp_path / "copy.nut"),
    )
    await assert_smooth(lambda: recorded(tmp_path / "copy.nut"))

    publisher.send_signal(signal.SIGINT)
    await sidecar.in_state("plain", "waiting")
    viewer.kill()
    await viewer.wait()
    with av.open(tmp_path / "copy.nut") as recording:
        assert max(frame.to_ndarray().max() for frame in recording.decode(audio=0)) > 0.05
    await publish()
    await sidecar.in_state("plain", "live")


@pytest.mark.needs("ffmpeg")
async def test_the_manuals_ffmpeg_command_feeds_its_bridge(ports, sidecar, spawn):
    await sidecar.make(manual.bridge("rtp", ports))
    await spawn("sh", "-c", f"exec {manual.example('rtp', 'sh', ports)}")
    await sidecar.in_state("plain", "live")


@pytest.fixture
async def udp():
    made = []

    async def make(host="127.0.0.1"):
        loop = asyncio.get_running_loop()
        made.append((await loop.create_datagram_endpoint(Socket, local_addr=(host, 0)))[1])
        return made[-1]

    yield make
    for one in made:
        one.transport.close()


@pytest.fixture
async def peer(udp):
    return Peer(await udp(), await udp())


@pytest.fixture
async def playing(peer):
    tasks = []
    yield lambda **options: tasks.append(asyncio.create_task(peer.play(**options))) or tasks[-1]
    for task in tasks:
        task.cancel()


@pytest.mark.parametrize("sound_lag", [4, -4])
async def test_sender_reports_line_sound_up_with_picture(peer, playing, sidecar, sound_lag):
    await sidecar.make(peer.config)
    playing(sound_lag=sound_lag)
    decoder, parts, shown, read = av.CodecContext.create("vp8", "r"), [], {}, 0

    def in_sync():
        nonlocal read
        for packet, at in peer.copied(3)[read:]:
            read += 1
            parts.append(vp8_depayload(packet.payload))
            if packet.marker:
                for frame in decoder.decode(av.Packet(b"".join(parts))):
                    shown[instant(to_picture(frame).y)] = at
                parts.clear()
        heard = {3 * (int(packet.payload) % PERIOD): at for packet, at in peer.copied(4)[-10:]}
        skews = [abs(at - shown[third]) for third, at in heard.items() if third in shown]
        return len(skews) >= 5 and statistics.median(skews) < 0.045

    await until(in_sync)


async def test_feedback_flows_both_ways_and_the_copy_says_goodbye(peer, playing, sidecar):
    await sidecar.make(peer.config | {"key_frame_interval_s": 0})
    source = playing()
    await until(lambda: peer.copied(3) and peer.copied(4))
    assert {(p.ssrc, p.payload_type) for p, _ in peer.sink.rtp} == {(3, 101), (4, 100)}

    lost = peer.copied(3)[-1][0].sequence_number
    peer.sink.send(rtp.RtcpRtpfbPacket(rtp.RTCP_RTPFB_NACK, 9, 3, [lost]), peer.sink.heard_from)
    await until(lambda: [p.sequence_number for p, _ in peer.copied(3)].count(lost) == 2)

    peer.packet(1, 0, b"never sent")
    missing = peer.sequence[1]
    await until(lambda: any(missing in p.lost for p in peer.source.reports(rtp.RtcpRtpfbPacket)))

    source.cancel()
    peer.send([rtp.RtcpByePacket([1])])
    await until(lambda: {p.sources[0] for p in peer.sink.reports(rtp.RtcpByePacket)} == {3, 4})
    await until(lambda: not sidecar.relay.streams)


async def test_only_the_peer_is_heard(peer, playing, udp, sidecar):
    await sidecar.make(peer.config | {"timeout_s": 60})
    peer.send(peer.frame(0), through=await udp("127.0.0.2"))
    peer.send([b"", b"\x80", b"\x80\xc8" + bytes(30), rtp.RtpPacket(101, ssrc=77).serialize()])
    status = await sidecar.in_state("plain", "retrying")
    assert "payload type 101 and SSRC 77" in status["last_error"]["message"]
    assert not sidecar.relay.streams

    playing()
    await until(lambda: peer.copied(4))
    intruder = await udp()
    peer.send([peer.packet(2, 0, b"intruder"), rtp.RtcpByePacket([1])], through=intruder)
    count = len(peer.copied(4))
    await until(lambda: len(peer.copied(4)) > count + 5)
    assert all(packet.payload != b"intruder" for packet, _ in peer.copied(4))
    assert not peer.sink.reports(rtp.RtcpByePacket)


async def test_a_silent_source_has_left(peer, playing, sidecar):
    await sidecar.make(peer.config | {"timeout_s": 1})
    source = playing()
    await sidecar.in_state("plain", "live")
    source.cancel()
    await sidecar.in_state("plain", "waiting")
    assert not sidecar.relay.streams


async def test_sigterm_withdraws_copies_and_does_not_wait_for_them(peer):
    rig = Rig(bridges=[peer.config], drain_s=3600)
    await rig.listen()
    playing = asyncio.create_task(peer.play())
    await until(lambda: peer.copied(3))
    rig.server.handle_exit(signal.SIGTERM, None)
    await asyncio.wait_for(rig.serving, 60)
    await until(lambda: peer.sink.reports(rtp.RtcpByePacket))
    playing.cancel()


@pytest.mark.needs("node")
async def test_the_mediasoup_example_follows_the_copy_and_falls_back(peer, tmp_path):
    rig = Rig()
    port = int((await rig.listen()).partition(":")[2])
    (tmp_path / "example.mjs").write_text(manual.example("mediasoup", "js", {8080: port}))
    stand_in = shutil.copy(Path(__file__).with_name("mediasoup.mjs"), tmp_path)
    pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
    node = await asyncio.create_subprocess_exec("node", stand_in, str(peer.port), **pipes)
    try:
        for _ in range(2):
            playing = asyncio.create_task(peer.play())
            assert await node.stdout.readline() == b"video 1001, audio 1002\n"
            playing.cancel()
            assert await node.stdout.readline() == b"video original, audio original\n"
    finally:
        node.stdin.close()  # the person leaves
    assert await node.wait() == 0
    assert (await rig.http.get("/api/v1/bridges")).json() == []
    await rig.close()

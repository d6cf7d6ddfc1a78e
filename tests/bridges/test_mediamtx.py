import av
import httpx
import pytest

from confvfi_server.bridges.mediamtx import _Path
from tests.bridges import manual
from tests.bridges.clients import Publisher, Viewer
from tests.bridges.motion import assert_smooth, received
from tests.bridges.servers import free_port
from tests.server.clients import Camera, decoder_for
from tests.workers.helpers import until

pytestmark = pytest.mark.needs("mediamtx")


class Users:
    def __init__(self, api, http, peers):
        self.api, self.http, self.peers = api, http, peers

    async def publish(self, path, **options):
        return await self.peers(Publisher(self.http, **options)).connect(f"/{path}/whip")

    async def watch(self, path):
        await until(lambda: path in self.paths())
        viewer = self.peers(Viewer(self.http))
        viewer.add("video", "recvonly")
        viewer.add("audio", "recvonly")
        viewer.tap()
        return await viewer.connect(f"/{path}/whep")

    def paths(self):
        reply = self.api.get("/v3/paths/list", auth=("confvfi", "change-me"))
        return {
            path["name"]: set(path["tracks"]) for path in reply.json()["items"] if path["ready"]
        }


@pytest.fixture
async def users(mediamtx, peers):
    async with httpx.AsyncClient(base_url=mediamtx.webrtc, trust_env=False, timeout=60) as http:
        with httpx.Client(base_url=mediamtx.api, trust_env=False, timeout=60) as api:
            yield Users(api, http, peers)


@pytest.mark.usefixtures("headroom")
async def test_publishers_gain_smooth_copies_that_leave_with_them(mediamtx, users, sidecars):
    config = manual.bridge("mediamtx", mediamtx.for_manual)
    sidecar = await sidecars(bridges=[config])
    await sidecar.warm_up()
    await users.publish("live/ann", sound=True)
    bob = await users.publish("live/b/o.b", codec="H264")
    await sidecar.copying("studio", "ann", "b/o.b")
    viewer = await users.watch("smooth/ann")
    await until(lambda: len(users.paths()) == 4)
    assert users.paths()["smooth/ann"] == {"VP8", "Opus"}
    assert users.paths()["smooth/b/o.b"] == {"H264"}
    stream = (await sidecar.http.get("/api/v1/streams/studio.ann")).json()
    assert stream["source"] == "mediamtx"

    await bob.peer.close()
    await until(lambda: set(users.paths()) == {"live/ann", "smooth/ann"})
    await sidecar.copying("studio", "ann")
    await assert_smooth(lambda: received(viewer))
    assert viewer.sound

    await sidecar.delete("studio")
    await until(lambda: set(users.paths()) == {"live/ann"})
    assert not sidecar.relay.streams


async def test_both_kinds_wait_for_a_source_and_survive_a_restart(mediamtx, users, sidecars):
    everything = manual.bridge("mediamtx", mediamtx.for_manual) | {"source_prefix": ""}
    one = manual.bridge("whep-whip", mediamtx.for_manual)
    sidecar = await sidecars(bridges=[everything, one], peer_timeout_s=4)
    for name in ("studio", "stage"):
        assert (await sidecar.in_state(name, "waiting"))["last_error"] is None

    for kill in (True, False):
        await users.publish("live/stage")
        await until(lambda: len(users.paths()) == 3)
        # With no prefix the copies are in sight of the bridge, and must be passed over.
        await sidecar.copying("studio", "live/stage")
        await sidecar.in_state("stage", "live")
        assert set(users.paths()) == {"live/stage", "smooth/stage", "smooth/live/stage"}
        if kill:
            mediamtx.kill()
            status = await sidecar.in_state("studio", "retrying")
            assert "Cannot reach" in status["last_error"]["message"]
            await mediamtx.start()
    labels = {"bridge": "studio", "kind": "mediamtx"}
    assert sidecar.metric("bridge_errors_total", **labels, cause="unreachable") >= 1
    assert sidecar.metric("bridge_state", **labels, state="live") == 1


async def test_mistakes_are_named(mediamtx, users, sidecar):
    studio = manual.bridge("mediamtx", mediamtx.for_manual)
    stage = manual.bridge("whep-whip", mediamtx.for_manual)
    await users.publish("live/stage")
    for config, cause, words in [
        (studio | {"api": f"http://127.0.0.1:{free_port()}"}, "unreachable", "Connection refused"),
        (studio | {"api": f"{mediamtx.api}/v2"}, "wrong_url", "404"),
        (stage | {"source": f"{mediamtx.webrtc}/live/stage/wehp"}, "wrong_url", "check the URL"),
        (stage | {"sink_token": None}, "bad_secret", "401"),
    ]:
        found, message = await sidecar.error_of(config)
        assert (found, words in message) == (cause, True), message


@pytest.mark.parametrize("codec", ["VP9", "AV1"])
async def test_vp9_and_av1_are_copied_in_their_own_codec(mediamtx, users, sidecars, codec):
    sidecar = await sidecars(bridges=[manual.bridge("mediamtx", mediamtx.for_manual)])
    await users.publish("live/ann", codec=codec)
    await until(lambda: users.paths().get("smooth/ann") == {codec})
    viewer = await users.watch("smooth/ann")
    await until(lambda: len(viewer.frames) > 5)
    assert decoder_for(codec).decode(av.Packet(viewer.frames[0].data))
    await sidecar.copying("studio", "ann")


@pytest.mark.needs("ffmpeg")
async def test_a_codec_that_cannot_be_carried_is_named(mediamtx, users, sidecar, spawn):
    for path, codecs in {
        "mpeg4": "-c:v mpeg4 -c:a aac",
        "aac": "-c:v libx264 -tune zerolatency -c:a aac",
        "b-frames": "-c:v libx264 -preset veryfast -bf 2 -b_strategy 0 -an",
    }.items():
        await spawn(
            *("ffmpeg", "-v", "error", "-re", "-f", "lavfi"),
            *("-i", "testsrc2=64x64:10[out0];sine[out1]", "-g", 5, *codecs.split()),
            *("-rtsp_transport", "tcp", "-f", "rtsp", f"rtsp://{mediamtx.rtsp}/live/{path}"),
        )
    config = manual.bridge("mediamtx", mediamtx.for_manual)
    await until(lambda: len(users.paths()) == 3)
    await sidecar.make(config)
    status = await sidecar.status(
        "studio", lambda status: [c["state"] for c in status["copies"]] == ["skipped"] * 3
    )
    assert status["state"] == "waiting"
    reasons = {copy["source"]: copy["reason"] for copy in status["copies"]}
    assert "video is MPEG-4 Video" in reasons["mpeg4"]
    assert "sound is MPEG-4 Audio" in reasons["aac"]
    assert "B-frames" in reasons["b-frames"]
    assert "smooth/mpeg4" not in users.paths()

    await sidecar.delete("studio")
    await sidecar.make(config | {"sound": False})
    await until(lambda: users.paths().get("smooth/aac") == {"H264"})
    one = manual.bridge("whep-whip", mediamtx.for_manual)
    cause, _ = await sidecar.error_of(one | {"source": f"{mediamtx.webrtc}/live/mpeg4/whep"})
    assert cause == "codec"


def test_a_path_is_read_by_its_new_names_or_its_old():
    new = {
        "available": True,
        "availableTime": "t",
        "tracks2": [{"codec": "VP8", "codecProps": None}],
    }
    old = {"ready": True, "readyTime": "t", "tracks": ["VP8"]}
    assert _Path(name="a", **new) == _Path(name="a", **old)


async def test_on_demand_only_a_choppy_source_has_a_copy(mediamtx, users, sidecar):
    await sidecar.make(manual.bridge("mediamtx", mediamtx.for_manual) | {"mode": "on_demand"})
    await users.publish("live/choppy")
    await users.publish("live/healthy", track=Camera(30))
    await sidecar.status(
        "studio", lambda s: sorted(c["state"] for c in s["copies"]) == ["live", "watching"]
    )
    assert list(sidecar.relay.streams) == ["studio.choppy"]

import asyncio
import logging
import socket

import pytest

from confvfi.errors import ConfvfiError
from confvfi_server.bridges import progress
from confvfi_server.bridges.description import read_description
from confvfi_server.bridges.progress import BridgeError, Cause, NotLive, Progress
from confvfi_server.control import tokens
from confvfi_server.settings import load_settings
from tests.bridges import manual
from tests.bridges.servers import free_port

BRIDGES = "/api/v1/bridges"
VIDEO = {"port": 5004, "payload_type": 96, "ssrc": 1}


def plain(port=None, **changes):
    source = VIDEO | {"port": port or free_port(socket.SOCK_DGRAM)}
    sink = VIDEO | {"port": free_port(socket.SOCK_DGRAM), "ssrc": 2}
    sides = {"source": {"video": source}, "sink": {"video": sink}}
    return {"kind": "rtp", "codec": "H264"} | sides | changes


@pytest.fixture
async def parrot():
    """A server that turns every request down, and quotes it."""
    heard = []

    async def refuse(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        heard.append(head)
        said = b" ".join(line for line in head.split(b"\r\n") if b"hunter" in line)
        writer.write(
            b"HTTP/1.1 403 No\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(said)
        )
        writer.write(said)
        await reader.read()
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", heard


async def test_bridges_are_made_listed_and_deleted_and_leave_nothing(sidecar):
    tasks, config = asyncio.all_tasks(), plain()
    made = await sidecar.http.post(BRIDGES, json=config)
    assert made.headers["Location"] == f"{BRIDGES}/rtp-1"
    assert made.json()["config"]["listen"] == "127.0.0.1"
    await sidecar.make(plain())
    assert [b["name"] for b in (await sidecar.http.get(BRIDGES)).json()] == ["rtp-1", "rtp-2"]
    await sidecar.in_state("rtp-1", "waiting")
    assert sidecar.metric("bridge_state", bridge="rtp-1", kind="rtp", state="waiting") == 1

    for clash, words in ((config, "Address already in use"), (plain(name="rtp-2"), "already")):
        refused = await sidecar.http.post(BRIDGES, json=clash)
        assert (refused.status_code, words in refused.text) == (409, True)

    await sidecar.delete("rtp-1")
    await sidecar.delete("rtp-2")
    assert (await sidecar.http.delete(f"{BRIDGES}/rtp-1")).status_code == 404
    assert "confvfi_bridge_state{" not in (await sidecar.http.get("/metrics")).text
    assert asyncio.all_tasks() == tasks
    await sidecar.make(config)  # its port is free again


async def test_only_the_admin_may(sidecars):
    admin = "a" * 32
    sidecar = await sidecars(admin_token=admin)
    guest = sidecar.relay.tokens.mint([tokens.publish("a")], 2**32)
    for token, statuses in ((None, {401}), (guest, {403}), (admin, {200, 201, 204})):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        replies = [
            await sidecar.http.post(BRIDGES, json=plain(), headers=headers),
            await sidecar.http.get(BRIDGES, headers=headers),
            await sidecar.http.delete(f"{BRIDGES}/rtp-1", headers=headers),
        ]
        assert {reply.status_code for reply in replies} == statuses


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"kind": "jitsi"}, "'whep-whip'"),
        ({"kind": "janus", "room": 1, "secret": "hunter2"}, "secret"),
        ({"kind": "janus", "room": 1, "url": "ftp://me:hunter2@127.0.0.1"}, "not an http://"),
        ({"kind": "mediamtx", "token": "hunter2\r\nHost: a"}, "printable"),
        ({"kind": "mediamtx", "source_prefix": "smooth/a/"}, "within sink_prefix"),
        ({"kind": "mediamtx", "sink_prefix": "../"}, "sink_prefix"),
        (manual.bridge("whep-whip") | {"sink": "http://127.0.0.1:8889/live/stage/whip"}, "same"),
        (plain(sink={"video": VIDEO | {"port": 6004}}), "own ssrc"),
        (plain(5004, sink={"video": VIDEO | {"ssrc": 2}}), "source's own"),
        (plain(peer="0.0.0.0"), "one machine"),
    ],
)
def test_a_bad_bridge_is_refused_by_name(config, words):
    with pytest.raises(ConfvfiError, match=words) as refusal:
        load_settings(bridges=[config])
    assert "hunter2" not in str(refusal.value)


async def test_a_bridge_may_not_repeat_or_feed_another(parrot, sidecar):
    url = f"http://{parrot[0]}"
    studio, room = {"kind": "mediamtx", "api": url}, {"kind": "janus", "url": url, "room": 1}
    await sidecar.make(studio)
    await sidecar.make(room)
    for config in (room, studio, studio | {"source_prefix": "smooth/", "sink_prefix": "live/"}):
        assert (await sidecar.http.post(BRIDGES, json=config)).status_code == 409


async def test_a_taken_port_stops_the_relay_from_starting(sidecars):
    config = plain()
    with pytest.raises(ConfvfiError, match=r"bridges: cannot listen on 127\.0\.0\.1 UDP port"):
        await sidecars(bridges=[config, config])


async def test_secrets_stay_out_of_replies_and_logs(parrot, sidecar, caplog):
    caplog.set_level(logging.DEBUG)
    address, heard = parrot
    key = "hunter" + "x" * 26
    for config in (
        {"kind": "mediamtx", "api": f"http://{address}?jwt=hunter-1", "token": "me:hunter-2"},
        {"kind": "janus", "url": f"http://me:hunter-3@{address}", "room": 1, "pin": "hunter-4"},
        {"kind": "whep-whip", "source": f"http://{address}/{key}?key=hunter-5"}
        | {"sink": f"http://{address}/b", "source_token": "hunter-6", "sink_token": "hunter-7"},
    ):
        status = await sidecar.status(await sidecar.make(config), lambda s: s["last_error"])
        assert status["last_error"]["cause"] == "bad_secret"
    listing = (await sidecar.http.get(BRIDGES)).text
    assert all(any(b"hunter-%d" % n in head for head in heard) for n in (1, 2, 5, 6))
    assert "Bearer ***" in listing
    assert "Bearer ***" in caplog.text
    assert "hunter" not in listing + caplog.text + (await sidecar.http.get("/metrics")).text


async def test_failures_back_off_and_an_absent_source_does_not(monkeypatch):
    waits, sleep = [], asyncio.sleep
    failure = BridgeError(Cause.UNREACHABLE, "gone")
    outcomes = [*[failure] * 6, NotLive(), failure, asyncio.CancelledError()]

    async def attempt():
        raise outcomes.pop(0)

    monkeypatch.setattr(progress.random, "uniform", max)
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    with pytest.raises(asyncio.CancelledError):
        await Progress(lambda error: None).keep_up(attempt)
    assert waits == [0.25, 0.5, 1, 2, 4, 4, 0.5, 0.25]


def test_an_answers_bandwidth_and_missing_video_are_seen():
    def answer(video_port, *lines):
        head = ["v=0", "o=- 1 1 IN IP4 0.0.0.0", "s=-", "t=0 0", "b=AS:900"]
        audio = ["m=audio 9 UDP/TLS/RTP/SAVPF 96", "b=AS:32", "a=rtpmap:96 opus/48000/2"]
        video = [f"m=video {video_port} UDP/TLS/RTP/SAVPF 97", *lines, "a=rtpmap:97 VP8/90000"]
        return "\r\n".join([*head, *audio, *video, ""])

    assert read_description(answer(9), "sink").max_bitrate == 900_000
    assert read_description(answer(9, "b=TIAS:300000"), "sink").max_bitrate == 300_000
    with pytest.raises(BridgeError, match="no video in VP8"):
        read_description(answer(0), "source")


async def test_any_site_may_import_the_client_helper_and_nothing_else(sidecar):
    origin = {"Origin": "https://meet.example"}
    module = await sidecar.http.get("/static/client/choice.js", headers=origin)
    assert (module.status_code, module.headers["Access-Control-Allow-Origin"]) == (200, "*")
    for path in ("/static/api.js", "/api/v1/bridges"):
        assert (await sidecar.http.get(path, headers=origin)).status_code == 403

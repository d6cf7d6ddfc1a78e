"""What the relay refuses, and how it says so."""

import re
import socket

import pytest

from confvfi_server.server import _listen
from tests.server.clients import SDP, Publisher, Viewer
from tests.server.conftest import both_layouts


@pytest.fixture
async def offer(rig):
    return await rig.client(Publisher, sound=True).offer()


def without(prefix):
    return lambda sdp: re.sub(f"{prefix}.*\n", "", sdp)


@pytest.mark.parametrize(
    ("mangle", "status", "reason"),
    [
        (lambda sdp: "", 400, "not valid SDP"),
        (lambda sdp: "hello", 400, "not valid SDP"),
        (lambda sdp: b"\xff\xfe", 400, "not valid SDP"),
        (lambda sdp: sdp.replace("m=video ", "m=video x"), 400, "not valid SDP"),
        (without("a=ice-pwd"), 400, "password is missing"),
        (without("a=rtcp-mux"), 400, "RTCP mux"),
        (without("a=mid:0"), 400, "groups a media section"),
        (without("a=setup"), 400, "DTLS"),
        (lambda sdp: sdp.replace("VP8/", "H265/"), 422, "video is H265; the relay needs VP8"),
        (lambda sdp: sdp.replace("opus/", "speex/"), 422, "needs Opus"),
        (lambda sdp: sdp.replace("sendonly", "recvonly"), 422, "no sendonly video"),
        (lambda sdp: sdp.replace("m=audio", "m=video"), 422, "2 video sections"),
        (lambda sdp: sdp + "a=x\r\n" * 20_000, 413, "Too Large"),
        (lambda sdp: sdp + "a=x\r\n" * 1000, 413, "over 1000 lines"),
    ],
)
async def test_a_bad_offer_is_told_why_and_takes_no_name(rig, offer, mangle, status, reason):
    response = await rig.http.post("/whip/a", content=mangle(offer), headers=SDP)
    assert response.status_code == status
    assert reason in response.text
    assert (await rig.http.post("/whip/a", content=offer, headers=SDP)).status_code == 201


async def test_no_single_missing_line_causes_a_server_error(rig, offer):
    lines = offer.splitlines(keepends=True)
    for index in range(len(lines)):
        mangled = "".join(lines[:index] + lines[index + 1 :])
        response = await rig.http.post(f"/whip/{index}", content=mangled, headers=SDP)
        assert response.status_code in (201, 400, 422), lines[index]


async def test_a_body_of_undeclared_length_is_limited_too(rig):
    async def chunks():
        for _ in range(100):
            yield b"x" * 1024

    assert (await rig.http.post("/whip/a", content=chunks(), headers=SDP)).status_code == 413


async def test_the_wrong_type_name_or_variant_is_refused(rig, offer):
    assert (await rig.http.post("/whip/a", content=offer)).status_code == 415
    for name in ("a%0Ab", "%3Cb%3E", "x" * 129):
        assert (await rig.http.post(f"/whip/{name}", content=offer, headers=SDP)).status_code == 400
    response = await rig.http.post("/whep/a?variant=best", content=offer, headers=SDP)
    assert response.status_code == 422
    assert "original" in response.text


async def test_watching_too_early_says_when_to_retry(rig):
    response = await rig.http.post("/whep/a", content=await rig.client(Viewer).offer(), headers=SDP)
    assert (response.status_code, response.headers["Retry-After"]) == (409, "1")


@both_layouts()
async def test_a_live_name_cannot_be_taken_over_or_ended_by_a_guess(rig, offer):
    publisher = await rig.publish()
    assert re.fullmatch(r"/whip/a/[\w-]{32}", publisher.location)
    assert (await rig.http.post("/whip/a", content=offer, headers=SDP)).status_code == 409
    assert (await rig.http.delete("/whip/a/1")).status_code == 404
    assert rig.metric("streams") == 1


@both_layouts(max_streams=1, max_viewers=1)
async def test_past_a_limit_the_refusal_names_it(rig, offer):
    await rig.publish()
    await rig.watch()
    for url, sdp in [("/whip/b", offer), ("/whep/a", await rig.client(Viewer).offer())]:
        response = await rig.http.post(url, content=sdp, headers=SDP)
        assert response.status_code == 429
        assert "limit of 1" in response.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "site.example"}, 403),
        ({"Host": "127.0.0.1.site.example:8080"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_other_sites_are_kept_out(rig, headers, status):
    assert (await rig.http.get("/metrics", headers=headers)).status_code == status


@both_layouts()
async def test_it_is_alive_at_once_and_ready_when_the_model_is_warm(rig):
    assert (await rig.http.get("/healthz")).status_code == 200
    assert (await rig.http.get("/readyz")).status_code == 503
    await rig.relay.pool.start()
    assert (await rig.http.get("/readyz")).status_code == 200
    assert "confvfi_frames_in_total 0" in (await rig.http.get("/metrics")).text


def test_replies_do_not_wait_for_an_acknowledgement():
    with _listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)

"""An operator finds out why: problems, summaries, bandwidth and the relay's own state."""

import logging
import os
import re
import signal
from dataclasses import replace

from aiortc import RTCSessionDescription

from confvfi_server.common.metrics import Metrics
from confvfi_server.common.records import Problem, ProblemCause
from confvfi_server.control.journal import KEPT, Journal
from confvfi_server.stream import picture_watch
from tests.server.clients import SDP, Publisher, Viewer
from tests.server.conftest import ADMIN, both_layouts, configured
from tests.workers.helpers import until


async def only_problem(rig, caplog, cause):
    await until(lambda: rig.metric("problems_total", cause=cause))
    [problem] = (await rig.http.get("/api/v1/problems")).json()
    [warning] = [record for record in caplog.records if getattr(record, "event", "") == cause]
    assert (problem["cause"], warning.levelname) == (cause, "WARNING")
    assert problem["message"] in warning.message
    return problem


@configured(peer_timeout_s=2)
async def test_a_client_whose_udp_is_blocked_is_warned_of(rig, caplog):
    await rig.publish()
    offer = await rig.client(Viewer).offer()
    assert (await rig.http.post("/whep/a", content=offer, headers=SDP)).status_code == 201
    problem = await only_problem(rig, caplog, "ice_failed")
    assert (problem["stream"], problem["role"]) == ("a", "viewer")
    assert re.search(r"UDP port \d+ of 127.0.0.1\. .*firewall", problem["message"])


async def test_a_client_that_changes_its_mind_is_no_problem(rig):
    offer = await rig.client(Publisher).offer()
    response = await rig.http.post("/whip/a", content=offer, headers=SDP)
    await rig.http.delete(response.headers["Location"])
    assert (await rig.http.get("/api/v1/problems")).json() == []


async def test_a_failed_dtls_handshake_is_warned_of(rig, caplog):
    publisher = rig.client(Publisher)
    offer = re.sub(r"(a=fingerprint:\S+ )..:..:..", r"\g<1>00:00:00", await publisher.offer())
    answer = await rig.http.post("/whip/a", content=offer, headers=SDP)
    await publisher.peer.setRemoteDescription(RTCSessionDescription(answer.text, "answer"))
    assert "fingerprint" in (await only_problem(rig, caplog, "dtls_failed"))["message"]


async def test_video_that_gives_no_picture_is_warned_of(rig, caplog, monkeypatch):
    monkeypatch.setattr(picture_watch, "TIMEOUT_SECONDS", 0.5)
    publisher = rig.client(Publisher)
    finish = publisher.sender._set_header_extensions

    def encrypt(packet, audio_level):
        packet.payload = packet.payload[:4] + b"\xff" * (len(packet.payload) - 4)
        finish(packet, audio_level)

    publisher.sender._set_header_extensions = encrypt
    await publisher.connect("/whip/a")
    await only_problem(rig, caplog, "no_picture")
    assert (await rig.http.get("/api/v1/streams/a")).json()["undecodable"]


async def test_so_is_video_that_stops_giving_pictures(warm, caplog, monkeypatch):
    monkeypatch.setattr(picture_watch, "TIMEOUT_SECONDS", 1)
    publisher, viewer = await warm.publish(), await warm.watch()
    await until(lambda: len(viewer.frames) > 2)
    finish = publisher.sender._set_header_extensions

    def spoil(packet, audio_level):
        packet.payload = packet.payload.replace(b"\x9d\x01\x2a", bytes(3))  # VP8's start code
        publisher.sender._send_keyframe()
        finish(packet, audio_level)

    publisher.sender._set_header_extensions = spoil
    await only_problem(warm, caplog, "no_picture")


@configured(media_processes=2)
async def test_a_lost_media_process_shows(rig, caplog):
    await rig.publish()
    os.kill(rig.relay.streams["a"].pid, signal.SIGKILL)
    assert (await only_problem(rig, caplog, "process_lost"))["stream"] == "a"
    processes = (await rig.http.get("/api/v1/relay")).json()["media_processes"]
    assert [process["up"] and not process["restarts"] for process in processes] == [False, True]


@both_layouts(budget_ms=400)
async def test_a_stream_leaves_its_summary_and_its_counts(warm, caplog):
    caplog.set_level(logging.INFO, "confvfi_server")
    await warm.publish(sound=True)
    await warm.watch()
    warm.relay.set_display_name("a", "Ann\n")
    await until(lambda: warm.metric("frames_out_total", method="interpolated") >= 30)
    live = (await warm.http.get("/api/v1/streams/a")).json()
    assert live["output_harmonic_fps"] > live["input_harmonic_fps"] > 0
    assert live["model"]
    off = (await warm.http.patch("/api/v1/streams/a", json={"enabled": False})).json()
    assert off["model"] is None
    await warm.http.delete("/api/v1/streams/a")

    [summary] = (await warm.http.get("/api/v1/summaries")).json()
    assert (summary["name"], summary["display_name"], summary["width"]) == ("a", "Ann\n", 160)
    assert summary["output_fps"] > summary["input_fps"] > 0
    assert 0 < summary["filled_seconds"] < summary["ended_at"] - summary["started_at"]
    assert 0 < summary["mean_delay_ms"] <= summary["max_delay_ms"] <= 400
    [line] = [record.message for record in caplog.records if hasattr(record, "summary")]
    assert line.startswith(r"Stream a ('Ann\n') lasted")
    for direction in ("in", "out"):
        assert warm.metric("media_bytes_total", direction=direction) > 1000
    assert warm.metric("worker_cpu_seconds_total", worker="0", device="cpu") > 0


def test_a_caller_who_keeps_trying_is_one_problem_and_the_journal_is_bounded(caplog):
    journal, first = (
        Journal(Metrics()),
        Problem(ProblemCause.ICE_FAILED, "why", "room~1", "Ann", at=0),
    )
    for change in ({}, {"stream": "room~2", "at": 20}, {"display_name": "Bo"}, {"at": 999}):
        journal.add(replace(first, **change))
    assert [problem.count for problem in journal.problems] == [1, 1, 2]
    assert len(caplog.records) == 3
    for number in range(KEPT):
        journal.add(Problem(ProblemCause.NO_PICTURE, "why", str(number)))
    assert len(journal.problems) == KEPT


@configured(admin_token=ADMIN, ice_servers=[{"url": "turn:a", "username": "u", "credential": "pw"}])
async def test_the_settings_are_shown_without_their_secrets(rig):
    response = await rig.http.get("/api/v1/settings")
    assert response.json()["budget_ms"] == 150
    assert not re.search(f'{ADMIN}|"pw"', response.text)
    assert (await rig.holding(rig.token("metrics")).get("/api/v1/settings")).status_code == 403


async def test_the_references_sample_change_leaves_a_stream_as_it_is(rig):
    await rig.publish()
    before = (await rig.http.get("/api/v1/streams/a")).json()["controls"]
    schemas = (await rig.http.get("/openapi.json")).json()["components"]["schemas"]
    [sample] = schemas["StreamChange"]["examples"]
    assert (await rig.http.patch("/api/v1/streams/a", json=sample)).json()["controls"] == before

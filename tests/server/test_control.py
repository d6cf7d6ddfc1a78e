"""The control API and its feed."""

import json
import re
import signal

import httpx

from confvfi_server.control.tokens import publish, watch, whole_room
from tests.server.conftest import ADMIN, bearer, both_layouts, configured
from tests.workers.helpers import until

STREAM = "/api/v1/streams/a"


@both_layouts(budget_ms=400)
async def test_a_live_stream_is_inspected_switched_off_and_ended(warm):
    await warm.publish()
    viewer = await warm.watch()
    await until(lambda: warm.metric("frames_out_total", method="interpolated") >= 3)
    [stream] = (await warm.http.get("/api/v1/streams")).json()
    assert (stream["name"], stream["source"], stream["mode"]) == ("a", "whip", "filling")
    assert stream["frames"]["interpolated"] >= 3
    assert stream["gaps"]["low_rate"] >= 1
    assert "interpolated" in (await warm.http.get(f"{STREAM}/history")).json()["slots"]
    [worker] = (await warm.http.get("/api/v1/workers")).json()
    assert (worker["state"], worker["streams"]) == ("ready", 1)

    changed = await warm.http.patch(STREAM, json={"enabled": False, "budget_ms": 0})
    assert changed.json()["controls"] == stream["controls"] | {"enabled": False, "budget_ms": 0}
    await until(lambda: warm.metric("streams_in_mode", mode="off") == 1)

    assert (await warm.http.delete(STREAM)).status_code == 204
    assert (await warm.http.get(STREAM)).status_code == 404
    await until(lambda: viewer.peer.connectionState == "closed")


async def test_a_bad_change_is_told_why_and_changes_nothing(rig):
    await rig.publish()
    before = (await rig.http.get(STREAM)).json()["controls"]
    for body, reason in [
        ('{"fps": 24, "budget_ms": 1001}', "budget_ms: Input should be less"),
        ('{"budget_ms": NaN}', "budget_ms"),
        ('{"fps": true}', "fps"),
        ('{"fsp": 24}', "fsp"),
        ('{"fps": 24, "model": "../model.safetensors"}', "model: choose auto, fine, fast"),
        ('{"\\ud800": 1}', "body"),
        ("{", "JSON"),
    ]:
        headers = {"Content-Type": "application/json"}
        response = await rig.http.patch(STREAM, content=body, headers=headers)
        assert (response.status_code, reason in response.text) == (422, True), response.text
    assert (await rig.http.get(STREAM)).json()["controls"] == before


@both_layouts(admin_token=ADMIN)
async def test_only_an_admin_may_choose_a_model_too_slow_for_calls(rig):
    await rig.publish()
    owner = rig.holding(rig.token(publish("a")))
    assert (await owner.get("/api/v1/models")).json() == ["auto", "fast"]
    assert (await owner.patch(STREAM, json={"model": "fine"})).status_code == 422
    changed = await rig.http.patch(STREAM, json={"model": "fine"})
    assert changed.json()["controls"]["model"] == "fine"


@both_layouts(admin_token=ADMIN)
async def test_the_feed_tells_of_the_callers_streams_only_and_ends_with_the_relay(rig):
    url, headers = f"http://{await rig.listen()}", bearer(rig.token(watch(whole_room("r"))))
    await rig.publish("other")
    await rig.publish("r~a")
    async with (
        httpx.AsyncClient(trust_env=False, timeout=60) as http,
        http.stream("GET", f"{url}/api/v1/events", headers=headers) as feed,
    ):
        chunks = feed.aiter_text()
        text = await anext(chunks)
        await rig.publish("r~b")
        for name in ("other", "r~a"):
            await rig.http.patch(f"/api/v1/streams/{name}", json={"fps": 24})
            await rig.http.delete(f"/api/v1/streams/{name}")
        rig.server.should_exit = True
        text += "".join([chunk async for chunk in chunks])
    events = [
        (kind, json.loads(data)) for kind, data in re.findall("event: (.*)\ndata: (.*)", text)
    ]
    assert [stream["name"] for stream in events[0][1]["streams"]] == ["r~a"]
    assert events[0][1]["workers"] == []
    assert [(kind, data.get("stream")) for kind, data in events if kind != "status"] == [
        ("started", "r~b"),
        ("changed", "r~a"),
        ("ended", "r~a"),
        ("ended", "r~b"),
        ("closed", None),
    ]
    assert "other" not in text


@configured(admin_token=ADMIN)
async def test_a_feed_ends_when_its_token_expires_or_its_reader_goes(rig):
    url, listeners = f"http://{await rig.listen()}/api/v1/events", len(rig.relay.events)
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        async with http.stream("GET", url, headers=bearer(ADMIN)):
            await until(lambda: len(rig.relay.events) == listeners + 1)
        await until(lambda: len(rig.relay.events) == listeners)
        expiring = await http.get(url, headers=bearer(rig.token(watch("a"), life=2.5)))
    assert expiring.text.startswith("event: status") or "expired" in expiring.text


@both_layouts(drain_s=0.3)
async def test_a_call_that_outlasts_the_drain_is_hung_up(rig):
    await rig.listen()
    publisher = await rig.publish()
    await until(lambda: publisher.peer.connectionState == "connected")
    rig.server.handle_exit(signal.SIGTERM, None)
    await rig.serving
    await until(lambda: publisher.peer.connectionState == "closed")


async def test_the_reference_page_loads_only_from_the_relay(rig):
    assets = re.findall(r'(?:src|href)="(.*?)"', (await rig.http.get("/docs")).text)
    assert len(assets) == 4
    for asset in assets:
        assert asset.startswith("/")
        assert (await rig.http.get(asset)).status_code == 200

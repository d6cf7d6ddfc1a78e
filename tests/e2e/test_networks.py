"""Chromium at both ends of links that misbehave."""

import asyncio
import threading

import httpx
import pytest

from confvfi_server.bench.network.link import Conditions, Link
from tests.e2e.test_browser import run

pytestmark = pytest.mark.needs("chromium")


@pytest.fixture
def links(page):
    """The publisher's link as "whip", and the viewer's as "whep", once the page has made them."""
    loop, made = asyncio.new_event_loop(), {}
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    async def reroute(url, answer):
        link = made[url.split("/")[1]] = Link()
        return await link.reroute(answer)

    page.expose_function(
        "reroute", lambda *args: asyncio.run_coroutine_threadsafe(reroute(*args), loop).result()
    )
    yield made
    for stop in (*(link.close for link in made.values()), loop.stop):
        loop.call_soon_threadsafe(stop)
    thread.join()
    loop.close()


def until(page, condition):
    for _ in range(600):
        if condition():
            return
        page.wait_for_timeout(100)
    pytest.fail("it did not happen in a minute")


def size(page):
    return page.evaluate("[current.video.videoWidth, current.video.videoHeight]")


def play_on(page, frames):
    seen = page.evaluate("received()")["framesDecoded"]
    until(page, lambda: page.evaluate("received()")["framesDecoded"] > seen + frames)


def test_loss_is_repaired_and_an_outage_is_predicted(page, relay, links):
    name = run(page, "startCall", fps=30)
    status = lambda: httpx.get(f"{relay.url}api/v1/streams/{name}").json()  # noqa: E731
    links["whip"].conditions = Conditions(round_trip_ms=50, loss=0.05, outage_ms=300)
    links["whep"].conditions = Conditions(round_trip_ms=50, loss=0.05)
    until(page, lambda: status()["frames"]["predicted"] > 3 and status()["gaps"]["late"] > 3)
    until(page, lambda: page.evaluate("received()").get("retransmittedPacketsReceived"))
    play_on(page, 30)
    assert 'packets_total{fate="recovered"} 0.0' not in httpx.get(f"{relay.url}metrics").text


def test_lost_sound_is_sent_again_to_the_relay_and_twice_to_a_viewer(page, links):
    run(page, "startCall", fps=30, sound=True)
    for link in links.values():
        link.conditions = Conditions(round_trip_ms=50, loss=0.08)
    until(page, lambda: page.evaluate("sentSound()")["retransmittedPacketsSent"] > 3)

    def packet_size():
        heard = page.evaluate("received('audio')")
        return heard["bytesReceived"] / heard["packetsReceived"]

    sent = page.evaluate("sentSound()")
    until(page, lambda: packet_size() > 1.3 * sent["bytesSent"] / sent["packetsSent"])


def test_a_viewer_on_a_narrow_link_gets_a_smaller_picture_that_flows(page, links):
    run(page, "startCall", fps=30, scale=2, noise=True)
    until(page, lambda: size(page) == [640, 360])
    links["whep"].conditions = Conditions(round_trip_ms=50, bit_rate=200_000)
    until(page, lambda: size(page)[0] < 640)
    play_on(page, 30)


def test_simulcast_yields_the_best_layer_though_it_is_not_the_first(page):
    layers = [{"rid": "q", "scaleResolutionDownBy": 2}, {"rid": "f", "scaleResolutionDownBy": 1}]
    run(page, "startCall", fps=10, scale=2, layers=layers)
    until(page, lambda: size(page) == [640, 360])
    play_on(page, 10)
    assert size(page) == [640, 360]


def test_a_phone_turns_mid_call(page):
    run(page, "startCall", fps=10, codec="H264")
    play_on(page, 15)
    page.evaluate("Object.assign(current.canvas, { width: 180, height: 320 }) && null")
    until(page, lambda: size(page) == [180, 320])
    play_on(page, 15)


@pytest.mark.parametrize(("codec", "mode"), [("VP9", "L2T2"), ("VP9", "L2T3_KEY"), ("AV1", "L2T2")])
@pytest.mark.parametrize("route", ["original", "smooth"])
def test_svc_is_forwarded_and_filled_at_its_largest_layer(page, relay, codec, mode, route):
    call = {"fps": 10, "scale": 2, "hint": "motion", "layers": [{"scalabilityMode": mode}]}
    name = run(page, "startCall", codec=codec, route=route, **call)
    status = lambda: httpx.get(f"{relay.url}api/v1/streams/{name}").json()  # noqa: E731
    until(page, lambda: route == "original" or status()["frames"]["interpolated"] > 3)
    play_on(page, 5)
    assert size(page) == [status()["width"], status()["height"]] == [640, 360]

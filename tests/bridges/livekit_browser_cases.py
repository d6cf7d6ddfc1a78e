"""A LiveKit room of three, with the real command and the helper. Run by test_livekit_browser.py."""

import asyncio
import os
import signal
import subprocess
from pathlib import Path
from statistics import median

import pytest

from confvfi_server.bridges.livekit.tokens import COPY_OF
from tests.bridges import manual
from tests.bridges.browsing import STRICT, Tile, site
from tests.bridges.serving import Relay

SECONDS = 10 if STRICT else 3  # of each measurement
ANNS_ROOM = "people.ann.room.localParticipant"


@pytest.fixture
def relay(tmp_path, livekit):
    config = manual.example("livekit", "toml", {7880: livekit.ports[0]})
    with Relay(tmp_path, config, *([] if STRICT else ["--budget-ms", "400"])) as relay:
        yield relay


@pytest.fixture
async def page(tmp_path):
    files = {
        "index.html": '<script type="module" src="livekit_room.js"></script>',
        "livekit-client.js": Path(os.environ["LIVEKIT_CLIENT"]),
        "manual.js": "const { room, tileOf } = client;\n" + manual.example("livekit", "js"),
    }
    camera, source = tmp_path / "camera.y4m", "testsrc2=640x360:30:d=2"
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, "-pix_fmt", "yuv420p", camera]
    await asyncio.to_thread(subprocess.run, command, check=True)
    async with site(
        tmp_path / "site", files, [f"--use-file-for-fake-video-capture={camera}"]
    ) as it:
        await it.wait_for_function("() => window.join")
        yield it


@pytest.mark.timeout(360)
async def test_a_room_of_three_with_one_sender_at_10_fps(page, livekit, relay, report):
    async def join(name, claims=None, **options):
        who = {"name": name, "url": livekit.url, "token": livekit.token(name, claims=claims)}
        ice_servers = await page.evaluate("who => join(who)", who | options)
        assert ice_servers == [f"stun:{livekit.stun}"]

    async def on_the_copy():
        await page.wait_for_function("() => shown('bob', 'ann') === 'copy'")
        await asyncio.sleep(1)  # the original is paused by then
        return await large.now()

    await relay.copies()
    await join("bob", sends="camera", watches={"ann": 360, "cat": 90}, helped=True)
    await join("cat", sends="camera", watches={"ann": 90}, helped=True)
    await join("ann", sends="tile")
    await join("unhelped", watches={"ann": 90})
    if STRICT:
        await relay.copies(Ann="watching", Bob="watching", Cat="watching")
        await asyncio.sleep(2)
        spent = relay.cpu_seconds()
        await asyncio.sleep(SECONDS)
        share = (relay.cpu_seconds() - spent) / SECONDS / 3
        report("% of a core for each healthy sender", 100 * share, 2, 20)

    large, direct = (Tile(page, f"people.{name}.tiles.ann.seen") for name in ("bob", "unhelped"))
    since = await large.now()
    await page.evaluate("people.ann.slowDown()")
    await asyncio.sleep(0.3)
    report("s from trouble to a copy", await large.smooth() - since, 2, 60)
    await asyncio.sleep(SECONDS / 3)  # the browser holds the sound back by degrees
    since, sizes = await large.now(), "Promise.all(['cat', 'unhelped'].map(bytesReceived))"
    before = await page.evaluate(sizes)
    await asyncio.sleep(SECONDS)
    small, plain = (n - first for n, first in zip(await page.evaluate(sizes), before, strict=True))
    report("fps", await large.fps(since), 28, 12)
    # LiveKit does not line tracks up by default, so the original is no reference.
    lag, plain_lag = median(await large.lags(since)), median(await direct.lags(since))
    print(f"ms that the picture is behind the sound: {lag:.0f}, and {plain_lag:.0f} with no copy")
    report("ms out of sync", abs(lag), 45, 250)
    report("bits to a small tile, against no helper", small / plain, 1.5, 1.5)
    met = "name => [...people[name].met].sort()"
    assert [await page.evaluate(met, name) for name in ("bob", "unhelped")] == [
        ["ann", "cat"],
        ["ann"],
    ]
    if STRICT:
        copies = await relay.copies(Ann="live", Bob="watching", Cat="watching")
        assert [copies[name]["totals"]["times_helped"] for name in ("Bob", "Cat")] == [0, 0]

    await page.evaluate(f"{ANNS_ROOM}.getTrackPublication('camera').mute()")
    await page.wait_for_function("() => !shown('bob', 'ann')")
    await page.evaluate(f"{ANNS_ROOM}.getTrackPublication('camera').unmute()")
    await large.smooth()

    for stop in (signal.SIGSTOP, signal.SIGKILL):
        since = await on_the_copy()
        relay.signal(stop)
        await asyncio.sleep(3)
        assert (
            await page.evaluate("['ann', 'cat'].map((who) => shown('bob', who))")
            == ["original"] * 2
        )
        report(f"s frozen after {stop.name}", await large.longest_gap("moves", since), 1, 2.9)
        report("s of silence", await large.longest_gap("sounds", since), 1, 2.9)
        since = await large.now()
        relay.signal(signal.SIGCONT) if stop is signal.SIGSTOP else relay.start()
        report("s until it is smooth again", await large.smooth() - since, 5, 90)

    since = await on_the_copy()
    relay.process.terminate()
    await page.wait_for_function("() => shown('bob', 'ann') === 'original'")
    await asyncio.sleep(1)
    report("s frozen after SIGTERM", await large.longest_gap("moves", since), 0.4, 2.9)

    camera = await page.evaluate(f"{ANNS_ROOM}.getTrackPublication('camera').trackSid")
    await join("eve", {"attributes": {COPY_OF: camera}}, sends="camera")
    await page.wait_for_function("() => people.bob.tiles.eve?.video.videoWidth")  # as a person
    assert await page.evaluate("shown('bob', 'ann')") == "original"

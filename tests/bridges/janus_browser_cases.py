"""A room of three in Chromium, with the real command and the helper. Run by test_janus.py."""

import asyncio
import math
import signal
import subprocess
from functools import partial
from pathlib import Path
from statistics import median

import pytest

from tests.bridges import manual
from tests.bridges.browsing import STRICT, Tile, site
from tests.bridges.servers import Janus
from tests.bridges.serving import Relay

SECONDS = 10 if STRICT else 2  # of each measurement
FILES = {
    "index.html": '<script src="janus.js"></script><script type="module" src="room.js"></script>',
    "janus.js": Path("/usr/share/javascript/janus-gateway/janus.js"),
}


@pytest.fixture
async def relay(tmp_path):
    janus = await Janus(tmp_path, {}).start()
    # Over HTTP, Janus keeps a dead relay's copies for a minute: the harder case.
    config = manual.example("janus", "toml").replace("ws://127.0.0.1:8188", janus.url)
    with Relay(tmp_path, config, *([] if STRICT else ["--budget-ms", "400"])) as relay:
        yield relay
    janus.kill()


@pytest.fixture
async def page(tmp_path):
    lines = manual.example("janus", "js")
    module = f"const {{ janus, handleMessage }} = client;\n{lines}export {{ onmessage, onTile }};"
    camera = tmp_path / "camera.y4m"
    source = "testsrc2=160x90:30:d=2"
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, "-pix_fmt", "yuv420p", camera]
    await asyncio.to_thread(subprocess.run, command, check=True)
    flags = [f"--use-file-for-fake-video-capture={camera}"]
    async with site(tmp_path / "site", FILES | {"manual.js": module}, flags) as page:
        await page.wait_for_function("() => window.join")
        yield page


@pytest.mark.timeout(360)
async def test_a_room_of_three_with_one_sender_at_10_fps(page, relay, report):
    async def join(name, **options):
        await page.evaluate("who => join(who)", {"name": name} | options)

    async def growth(*readings):
        before = [await read() for read in readings]
        await asyncio.sleep(SECONDS)
        return [await read() - first for read, first in zip(readings, before, strict=True)]

    async def received(name):
        return await page.evaluate("name => bytesReceived(name)", name)

    async def cpu():
        return relay.cpu_seconds()

    await relay.copies()
    await join("bob", sends="camera", watches={"ann": 360, "cat": 360}, helped=True)
    await join("cat", sends="camera", watches={"ann": 90}, helped=True)
    await join("unhelped", watches={"ann": 90})
    await relay.copies(bob="watching", cat="watching")
    [spent] = await growth(cpu)
    report("% of a core for each healthy sender", 100 * spent / SECONDS / 2, 2, 20)

    large, direct = (Tile(page, f"people.{name}.tiles.ann.seen") for name in ("bob", "unhelped"))
    await join("ann", sends="tile")
    smooth_at = await large.smooth()
    report("s from trouble to a copy", smooth_at - (await direct.times("moves", 0))[0], 2, 60)
    copies = await relay.copies(ann="live", bob="watching", cat="watching")
    await asyncio.sleep(SECONDS / 3)  # the browser lines sound and picture up by degrees
    for _ in range(1 if STRICT else 30):  # a busy machine may take its time
        since = await large.now()
        small, plain = await growth(partial(received, "cat"), partial(received, "unhelped"))
        fps = await large.fps(since)
        lag, own_lag = [median(await tile.lags(since) or [math.nan]) for tile in (large, direct)]
        if fps >= 20 and abs(lag - own_lag) <= 120:
            break
    report("fps", fps, 28, 20)
    print(f"ms that the picture is behind the sound: {lag:.0f}, and {own_lag:.0f} with no copy")
    report("ms out of sync", abs(lag - own_lag), 45, 120)
    report("bits to a small tile, against no helper", small / plain, 1.5, 1.5)
    assert await page.evaluate("people.cat.tiles.ann.swaps") == 0
    assert sorted(await page.evaluate("people.bob.met")) == ["ann", "cat"]
    if STRICT:
        assert [copies[name]["totals"]["times_helped"] for name in ("bob", "cat")] == [0, 0]

    relay.config.write_text(manual.example("janus", "toml"))
    for stop in (signal.SIGSTOP, signal.SIGKILL):
        since = await large.now()
        relay.signal(stop)
        await page.wait_for_function("() => backOnTheOriginal(people.bob.tiles.ann)")
        report(f"s frozen after {stop.name}", await large.longest_gap("moves", since), 1, 10)
        heard_at = (await large.times("sounds", (await large.times("swaps", 0))[-1]))[0]
        report("s until the original is heard", heard_at - since, 1, 10)
        since = await large.now()
        relay.signal(signal.SIGCONT) if stop is signal.SIGSTOP else relay.start()
        report("s until it is smooth again", await large.smooth() - since, 5, 90)
    if STRICT:
        assert await page.evaluate("people.bob.tiles.cat.swaps") == 0

    relay.signal(signal.SIGKILL)  # it came back on a WebSocket, so its seat is free at once
    await page.wait_for_function("() => people.unhelped.publishers.size === 3", timeout=20_000)

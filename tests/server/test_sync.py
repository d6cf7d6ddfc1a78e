"""Lip sync as sender reports tell it, which does not depend on how busy the machine is."""

import asyncio
from dataclasses import replace
from statistics import median

import pytest

from confvfi.pipeline.controls import Mode
from confvfi_server.bench.network.call import Call
from confvfi_server.bench.network.landscape import Landscape
from confvfi_server.bench.network.link import Conditions
from confvfi_server.bench.network.viewing import Viewing
from confvfi_server.stream.egress.channel import Variant
from tests.workers.helpers import until


def skew_ms(viewing, scene, since):
    """How much later than its sound each picture is reported as due, in the median."""
    pictures = [
        arrival.reported - scene.instant(luma)
        for arrival, luma in viewing.pictures()
        if arrival.at > since and arrival.reported
    ]
    sounds = [
        reported - float(packet.data)
        for at, packet, reported in viewing.audio.arrivals
        if at > since and reported
    ]
    return 1000 * (median(pictures) - median(sounds))


async def test_sound_and_picture_stay_together_through_jitter_and_switches(warm):
    scene, smooth, original, skews = Landscape(120), Viewing(), Viewing(), {}
    async with Call(warm.relay) as call:
        uplink = await call.publish(scene, fps=10)
        await call.watch(Variant.SMOOTH, smooth)
        await call.watch(Variant.ORIGINAL, original)
        uplink.conditions = Conditions(jitter_ms=60)
        stream = warm.relay.media.streams["bench"].stream
        await until(
            lambda: stream.sync.alignment.picture_at(0) and stream.status().added_delay_ms > 60
        )
        for mode in (Mode.FILLING, Mode.OFF):
            stream.configure(replace(stream.controls, enabled=mode is Mode.FILLING))
            since = call.seconds + 1.5  # by when each track has had a report
            await asyncio.sleep(1.5)
            await until(lambda since=since: sum(a.at > since for a in smooth.video.arrivals) > 6)
            assert stream.mode is mode
            skews[mode] = skew_ms(smooth, scene, since)
        skews["original"] = skew_ms(original, scene, since)
    assert skews == pytest.approx(dict.fromkeys(skews, 0), abs=45)

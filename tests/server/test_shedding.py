"""A process that is short of CPU forwards the streams that gain least."""

import asyncio
import time

from confvfi_server.host import shedding
from confvfi_server.host.shedding import Quota
from tests.workers.helpers import until


def play(quota, streams, capacity, seconds, start=0):
    """The limit after each review, on a host that lags when more than `capacity` are working."""
    limits = []
    for tick in range(2 * start, 2 * (start + seconds)):
        working = min(quota.limit or streams, streams)
        quota.review(0.04 if working > capacity else 0.002, streams, tick / 2)
        limits.append(quota.limit)
    return limits


def test_the_quota_falls_at_once_seldom_overshoots_and_is_lifted_when_there_is_room():
    quota = Quota(0.15)
    limits = play(quota, streams=18, capacity=6, seconds=600)
    assert limits[:5] == [13, 13, 9, 9, 6]
    assert min(limits) >= 4
    assert sum(limit > 6 for limit in limits[8:]) < 0.02 * len(limits)
    assert play(quota, streams=18, capacity=100, seconds=80, start=600)[-1] is None


def test_a_busy_host_sheds_nobody_but_makes_newcomers_wait():
    quota = Quota(0.15)
    quota.review(0.008, streams=5, now=0)
    assert quota.limit == 5
    quota.review(0.008, streams=9, now=1)
    assert quota.limit == 5
    quota.review(0.008, streams=9, now=2)
    assert quota.limit == 6


async def test_a_full_event_loop_keeps_the_choppy_sender_and_warns_once(warm, monkeypatch, caplog):
    monkeypatch.setattr(shedding, "_PROBES", 3)
    viewers = []
    for name, fps in (("healthy", 30), ("choppy", 10)):
        await warm.publish(name, fps=fps)
        viewers.append(await warm.watch(name))
    healthy, choppy = (entry.stream for entry in warm.relay.media.streams.values())
    await until(lambda: choppy.benefit > healthy.benefit + 0.1)

    async def hog():
        while True:
            time.sleep(0.003)  # noqa: ASYNC251
            await asyncio.sleep(0)

    hogging = asyncio.create_task(hog())
    await until(lambda: healthy.status().reason == "overload" and healthy.video.shed)
    assert (choppy.video.shed, warm.metric("shed_streams")) == (False, 1)
    seen = len(viewers[0].frames)
    await until(lambda: len(viewers[0].frames) > seen + 2)
    hogging.cancel()
    await warm.http.delete("/api/v1/streams/choppy")
    await until(lambda: healthy.status().reason != "overload")
    assert warm.metric("sheds_total") >= caplog.text.count("Short of CPU") == 1

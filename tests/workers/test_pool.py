import asyncio

import numpy as np
import pytest

from confvfi.errors import ConfvfiError
from confvfi.media.picture import Picture
from confvfi.workers.reports import Miss
from confvfi.workers.service.model_cache import MAX_IDLE
from tests.workers.fake_backend import DAWDLE, ENDLESS_WIDTH, RAISE
from tests.workers.helpers import fake_pool, flat, paused, soon, until, warm_stream


@pytest.fixture
async def pool():
    async with fake_pool() as pool:
        yield pool


async def test_frames_are_made_counted_and_timed():
    timings = []
    async with fake_pool(on_timing=timings.append) as pool:
        stream = await warm_stream(pool)
        before, after = flat(30), flat(90)
        made = await asyncio.gather(*(stream.render(before, after, t / 3, soon()) for t in (1, 2)))
        assert [np.unique(picture.y).tolist() for picture in made] == [[50], [70]]
        assert pool.counts == {"rendered": 2}
        await until(lambda: pool.status()[0].rendered == 2)
        [status] = pool.status()
        assert (status.state, status.models, status.rendered) == ("ready", ["fast"], 2)
    assert [timing.model for timing in timings] == ["fast", "fast"]
    assert all(0 < timing.compute_seconds < timing.total_seconds for timing in timings)
    assert not pool.ready
    assert await stream.render(before, after, 0.5, soon()) is Miss.CLOSED


async def test_each_real_frame_is_prepared_once(pool):
    stream = await warm_stream(pool)
    frames = [flat(10 * n) for n in range(12)]
    prepared = []
    for earlier, before, after in zip(frames, frames[1:], frames[2:], strict=False):
        for t in (1 / 3, 2 / 3):
            made = await stream.render(before, after, t, soon(), (earlier, -1.0))
            assert made.u[0, 0] == earlier.y[0, 0]
            prepared.append(int(made.v[0, 0]))
    assert np.diff(prepared).tolist() == [0, 1] * 9 + [0]


async def test_odd_padded_deep_pictures_survive_the_trip(pool):
    planes = np.random.default_rng(0).integers(256, 1024, (3, 37, 64), dtype=np.uint16)
    picture = Picture(*planes[:, :, :51], depth=10)
    stream = await warm_stream(pool, picture)
    made = await stream.render(picture, picture, 0.5, soon())
    assert made.same_format(picture)
    assert np.array_equal(made.y, picture.y)
    assert np.array_equal(made.u, picture.u)


async def test_a_late_result_is_dropped_and_counted(pool):
    stream = await warm_stream(pool)
    late = stream.render(flat(0), flat(DAWDLE), 0.5, soon(0.3))
    stuck_behind = stream.render(flat(0), flat(2), 0.5, soon(0.4))
    assert await asyncio.gather(late, stuck_behind) == [Miss.LATE, Miss.NO_TIME]
    assert (await stream.render(flat(0), flat(20), 0.5, soon())).y[0, 0] == 10
    assert pool.counts == {"late": 1, "no_time": 1, "rendered": 1}


async def test_what_cannot_be_made_is_refused_at_once(pool):
    stream = await warm_stream(pool, model="fine")
    huge = flat(0, 4096, 2304)
    assert stream.render(flat(0), flat(2), 0.5, soon(0.01)).result() is Miss.NO_TIME
    assert stream.render(flat(0), flat(0, 32), 0.5, soon()).result() is Miss.FAILED
    assert stream.render(huge, huge, 0.5, soon()).result() is Miss.TOO_LARGE
    assert await stream.render(flat(0, 32), flat(2, 32), 0.5, soon()) is Miss.WARMING_UP


async def test_withdrawn_requests_are_not_made(pool):
    stream, other = await warm_stream(pool), await warm_stream(pool)
    with paused(pool):
        stream.render(flat(0), flat(2), 0.5, soon()).cancel()
        pending = other.render(flat(0), flat(2), 0.5, soon())
        other.close()
        assert await pending is Miss.CLOSED
        await asyncio.sleep(0)
    await stream.render(flat(0), flat(2), 0.5, soon())
    await until(lambda: pool.status()[0].rendered)
    [status] = pool.status()
    assert (status.rendered, status.streams, status.queued) == (1, 1, 0)


async def test_the_model_changes_live(pool):
    stream = await warm_stream(pool)
    before, after = flat(0), flat(20)
    await stream.render(before, after, 0.5, soon())
    with pytest.raises(ConfvfiError, match="unknown model"):
        stream.set_model("nonsense")
    assert stream.model == "fast"
    stream.set_model("fine")
    await until(lambda: stream.model == "fine")
    assert stream.compute_time >= 0.1
    assert (await stream.render(before, after, 0.5, soon())).y[0, 0] == 10


async def test_auto_takes_the_best_model_that_fits_the_budget():
    async with fake_pool(device="gpu0") as pool:
        stream = pool.open_stream()
        stream.max_compute = 10
        stream.add(flat(0, 640, 360))
        await until(lambda: stream.model)
        assert stream.model == "fine"
        stream.max_compute = 0.05
        await until(lambda: stream.add(flat(0, 640, 360)) or stream.model == "fast")


async def test_streams_are_spread_over_one_worker_per_device():
    async with fake_pool(model="fast", device="gpu0,gpu1") as pool:
        for _ in range(4):
            pool.open_stream()
        assert [(s.device, s.streams) for s in pool.status()] == [("gpu0", 2), ("gpu1", 2)]


async def test_a_worker_on_a_gpu_reports_the_memory_that_it_holds():
    async with fake_pool(device="cuda:0", model="fast") as pool:
        await until(lambda: pool.status()[0].gpu_memory_bytes == 2**20)


async def test_a_warm_up_holds_up_no_other_stream(pool):
    stream, newcomer = await warm_stream(pool), pool.open_stream()
    newcomer.add(flat(0, ENDLESS_WIDTH))
    for level in range(2, 40, 2):
        assert (await stream.render(flat(0), flat(level), 0.5, soon())).y[0, 0] == level // 2
    assert newcomer.model is None


@pytest.mark.parametrize("size", [(64, 36), (1920, 1080)])
async def test_a_gpu_batches_streams_and_each_gets_its_own_frame(size):
    timings, levels = [], [20, 40, RAISE, 80, 100]
    async with fake_pool(device="cuda:0", model="fast", on_timing=timings.append) as pool:
        streams = [await warm_stream(pool, flat(0, *size)) for _ in levels]
        with paused(pool):
            asked = [
                stream.render(flat(0, *size), flat(level, *size), 0.5, soon(60))
                for stream, level in zip(streams, levels, strict=True)
            ]
        made = await asyncio.gather(*asked)
    assert made.pop(2) is Miss.FAILED
    assert [np.unique(picture.y).tolist() for picture in made] == [[10], [20], [40], [50]]
    assert [timing.batch for timing in timings] == [5] * 4


async def test_the_first_request_at_the_usual_size_needs_no_wait(pool):
    made = await pool.open_stream().render(flat(0, 640, 360), flat(20, 640, 360), 0.5, soon())
    assert made.y[0, 0] == 10


async def test_a_size_in_use_stays_warm_however_many_others_come_and_go(pool):
    steady, changing = await warm_stream(pool), pool.open_stream()
    first = await steady.render(flat(0), flat(20), 0.5, soon())
    pictures = [flat(0, 100 + 2 * step) for step in range(MAX_IDLE + 4)]
    for picture in pictures:
        changing.add(picture)
        await until(lambda: changing.model)
    again = await steady.render(flat(0), flat(20), 0.5, soon())
    assert again.v[0, 0] == first.v[0, 0] + 2  # the same model, which has prepared two more
    assert isinstance(await changing.render(*[pictures[-MAX_IDLE]] * 2, 0.5, soon()), Picture)
    assert await changing.render(*[pictures[0]] * 2, 0.5, soon()) is Miss.WARMING_UP


async def test_a_stalled_worker_is_sent_no_more_than_it_could_catch_up_with(pool):
    stream = await warm_stream(pool)
    with paused(pool):
        overdue = [stream.render(flat(0), flat(2), 0.5, soon(0.5)) for _ in range(12)]
        assert await asyncio.gather(*overdue) == [Miss.NO_TIME] * 12
        assert stream.render(flat(0), flat(2), 0.5, soon()).result() is Miss.NO_TIME
    while (made := await stream.render(flat(0), flat(20), 0.5, soon())) is Miss.NO_TIME:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    assert made.y[0, 0] == 10


async def test_a_stream_that_asks_for_too_much_is_thinned_and_sends_fewer_real_frames(pool):
    stream = await warm_stream(pool, model="fine")

    def ask(seconds):
        return stream.render(flat(0), flat(20), 0.5, soon(seconds), (flat(7), -1.0))

    await until(lambda: ask(0) and stream.share < 0.5)
    asked = [ask(20) for _ in range(20)]
    made = [picture for picture in await asyncio.gather(*asked) if picture is not Miss.OVERLOAD]
    assert 1 <= len(made) <= 11
    assert {picture.u[0, 0] for picture in made} == {10}  # and not 7, the earlier frame's

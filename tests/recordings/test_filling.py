from fractions import Fraction

import numpy as np
import pytest

from confvfi.analysis.frame import Frame
from confvfi.media.picture import Picture
from confvfi.recordings.filler import spread_ties
from tests.footage import page, psnr, read_video, scene, write_video


def same(first, second):
    return all(map(np.array_equal, first.planes, second.planes))


def beats_a_cross_fade(made, truth, before, after, t):
    fade = np.rint((1 - t) * before.y + t * after.y).astype(before.y.dtype)
    return psnr(made, truth) > psnr(Picture(fade, truth.u, truth.v, truth.depth), truth) + 3


@pytest.mark.parametrize(
    "kind", [{}, {"depth": 10}, {"chroma": (1, 1)}, {"width": 161, "height": 97}], ids=str
)
def test_real_frames_are_exact_and_missing_ones_lie_between(fill, tmp_path, kind):
    kept = [0, 1, 2, 5, 6, 9]
    truth = [scene(n, **kind) for n in range(10)]
    out, summary = fill(write_video(tmp_path / "a.mkv", [truth[n] for n in kept], indices=kept))
    made = read_video(out)
    assert len(made) == summary.output_frames == 10
    assert all(same(made[n], truth[n]) for n in kept)
    assert beats_a_cross_fade(made[3], truth[3], truth[2], truth[5], 1 / 3)
    assert (summary.gaps_found, summary.gaps_filled, summary.interpolated) == (2, 2, 4)


@pytest.mark.parametrize("rate", [Fraction(24000, 1001), Fraction(30000, 1001), 25, 7])
def test_the_length_survives_any_rate(fill, tmp_path, rate):
    source = write_video(tmp_path / "a.mkv", [scene(n) for n in range(21)], rate=rate)
    _, summary = fill(source)
    assert summary.real == 21
    assert summary.output_frames == pytest.approx(21 / rate * 30, abs=0.6)


def test_a_fast_video_keeps_its_frames_unless_told_otherwise(fill, tmp_path):
    source = write_video(tmp_path / "a.mkv", [scene(n) for n in range(12)], rate=60)
    assert fill(source)[1].real == 12
    _, halved = fill(source, "half.y4m", fps=Fraction(30))
    assert "6 frames came faster than 30 fps" in halved.notes[0]


def test_frames_that_share_a_timestamp_are_all_kept():
    frames = [Frame(None, 90 * ms) for ms in (0, 60, 60, 120, 120, 120, 180, 300)]
    spread = [frame.time // 90 for frame in spread_ties(frames, 30 * 90)]
    assert spread == [0, 60, 90, 120, 150, 180, 210, 300]


def test_a_single_frame_is_a_video(fill, tmp_path):
    out, _ = fill(write_video(tmp_path / "a.mkv", [scene(0)]))
    assert [same(picture, scene(0)) for picture in read_video(out)] == [True]


@pytest.mark.parametrize(
    ("first", "second", "gap", "reason"),
    [
        (scene(0), scene(0, seed=1), 3, "cut"),
        (scene(0), scene(2), 30, "long_hole"),
        (page(0), page(2), 3, "screen"),
    ],
)
def test_nothing_is_invented(fill, tmp_path, first, second, gap, reason):
    out, summary = fill(write_video(tmp_path / "a.mkv", [first, second], indices=[0, gap]))
    assert all(same(picture, first) for picture in read_video(out)[:gap])
    assert (summary.held, summary.gaps_found, summary.gaps_filled) == ({reason: gap - 1}, 1, 0)


def test_a_hold_shows_the_last_frame_of_a_burst(fill, tmp_path):
    pictures = [page(0), page(4), page(8)]
    source = write_video(tmp_path / "a.mkv", pictures, indices=[0, 1, 300], rate=300)
    assert same(read_video(fill(source)[0])[15], page(4))


def test_text_is_filled_on_request(fill, tmp_path):
    source = write_video(tmp_path / "a.mkv", [page(0), page(2)], indices=[0, 2])
    assert fill(source, fill_text=True)[1].interpolated == 1


def test_no_budget_means_prediction(fill, choppy):
    out, summary = fill(choppy, budget_ms=0)
    assert (summary.interpolated, summary.predicted) == (0, 16)
    assert psnr(read_video(out)[10], scene(10)) > psnr(scene(9), scene(10)) + 2


def test_a_freeze_is_filled_after_a_lossy_encoder(fill, tmp_path):
    pictures = [scene(5 if 5 <= n < 9 else n) for n in range(14)]
    source = write_video(tmp_path / "a.mp4", pictures, codec="libx264")
    out, summary = fill(source)
    assert (summary.freezes, summary.repeats_replaced) == (1, 3)
    assert beats_a_cross_fade(read_video(out)[7], scene(7), scene(5), scene(9), 0.5)
    assert fill(source, "kept.y4m", keep_repeats=True)[1].interpolated == 0


def test_ties_that_run_a_little_faster_than_the_output_lose_no_frame():
    frames = [Frame(None, 90 * 60 * (n // 2)) for n in range(20)]
    assert [frame.time for frame in spread_ties(frames, 3000)] == [3000 * n for n in range(20)]

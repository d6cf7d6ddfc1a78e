import pytest

from confvfi.recordings.freezes import FreezeFinder
from confvfi.recordings.shots import Shot
from tests.footage import scene, video_frame


def dropped(times, indices=None, can_fill=True):
    indices = indices or range(len(times))
    shots = [Shot(video_frame(scene(t)), 3000 * n) for n, t in zip(indices, times, strict=True)]
    kept = list(FreezeFinder(lambda before, after: can_fill).without_repeats(shots))
    assert kept == [shot for shot in shots if shot in kept]
    return [n for n, shot in enumerate(shots) if shot not in kept]


def test_a_low_rate_padded_with_repeats_loses_them_all():
    assert dropped([0, 0, 0, 3, 3, 3, 6, 6, 6, 9]) == [1, 2, 4, 5, 7, 8]


def test_a_freeze_amid_motion_is_found():
    assert dropped([0, 1, 2, 3, 3, 3, 6, 7]) == [4, 5]


def test_a_freeze_that_cannot_be_filled_keeps_its_frames():
    assert dropped([0, 1, 2, 3, 3, 3, 6, 7], can_fill=False) == []


@pytest.mark.parametrize(
    "times",
    [
        pytest.param([0] * 30, id="still"),
        pytest.param([0.02 * n for n in range(30)], id="barely moving"),
        pytest.param([0] * 25 + [2, 4, 6], id="still, then moving"),
        pytest.param([0, 0, 0, 2, 4, 6], id="a still start"),
        pytest.param([0, 1, 2, 3, 3, 3, 4, 5], id="a pause that skips nothing"),
        pytest.param([0, 1, 2, 2, 2], id="frozen to the end"),
    ],
)
def test_real_frames_stay(times):
    assert dropped(times) == []


def test_a_calm_frame_before_a_hole_stays():
    assert dropped([0, 1, 2, 2, 6], indices=[0, 1, 2, 3, 6]) == []

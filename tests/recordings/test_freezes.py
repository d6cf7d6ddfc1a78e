import pytest

from confvfi.analysis.frame import Frame
from confvfi.analysis.repeats import FreezeFinder
from confvfi.evaluation.staging import with_caption, with_dot
from tests.footage import read_video, scene, video_frame, write_video


def dropped(times, **options):
    return dropped_pictures([scene(t) for t in times], **options)


def dropped_pictures(pictures, indices=None, can_fill=True):
    indices = indices or range(len(pictures))
    frames = [Frame(video_frame(p), 3000 * n) for n, p in zip(indices, pictures, strict=True)]
    kept = [frame for frame, _ in FreezeFinder(lambda freeze: can_fill).freezes(frames)]
    assert kept == [frame for frame in frames if frame in kept]
    return [n for n, frame in enumerate(frames) if frame not in kept]


def test_a_low_rate_padded_with_repeats_loses_them_all():
    assert dropped([0, 0, 0, 3, 3, 3, 6, 6, 6, 9]) == [1, 2, 4, 5, 7, 8]


def test_a_freeze_amid_motion_is_found():
    assert dropped([0, 1, 2, 3, 3, 3, 6, 7]) == [4, 5]


def test_24_fps_padded_to_30_loses_its_repeats():
    assert dropped([n * 4 // 5 for n in range(1, 20)]) == [5, 10, 15]


def test_a_blink_during_a_freeze_is_kept():
    pictures = [scene(t) for t in (0, 1, 2, 3, 3, 3, 6, 7)]
    pictures[4].y[40:48, 60:80] //= 4
    assert 4 not in dropped_pictures(pictures)


@pytest.mark.parametrize(
    ("codec", "options"), [("libx264", {"crf": "30"}), ("libvpx", {"b": "150k"})]
)
def test_slow_motion_is_told_from_repeats_after_a_coarse_encoder(tmp_path, codec, options):
    def lost(times):
        pictures = [scene(t, 320, 180, speed=0.6) for t in times]
        path = write_video(tmp_path / "a.mkv", pictures, codec=codec, options=options)
        return dropped_pictures(read_video(path))

    assert lost(range(48)) == []
    found = lost([n // 2 * 2 for n in range(48)])
    assert len(found) >= 20
    assert all(n % 2 for n in found)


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


@pytest.mark.parametrize("speed", [0, 0.1, 0.5])
@pytest.mark.parametrize("mark", [lambda p: with_caption(p, 0), lambda p: with_dot(p, 8)])
def test_a_mark_that_comes_and_goes_is_no_freeze(mark, speed):
    pictures = [scene(n, 480, 270, speed=speed) for n in range(40)]
    assert dropped_pictures([mark(p) if n // 6 % 2 else p for n, p in enumerate(pictures)]) == []

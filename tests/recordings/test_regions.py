"""Pictures whose parts need different answers."""

import cv2
import numpy as np
import pytest

from confvfi.analysis.tiles import find_tiles
from confvfi.evaluation.staging import gallery, grid, inlaid, with_caption, with_flash
from confvfi.media.regions import Box, crop, paste
from tests.footage import page, psnr, read_video, scene, write_video

TILES = grid(2, 2, 0, 320, 192)


def same(first, second, box):
    return crop(first, box).same_samples(crop(second, box))


@pytest.fixture
def thirds(fill, tmp_path):
    """Restores every third picture to the full rate."""

    def run(truth):
        return read_video(fill(write_video(tmp_path / "a.mkv", truth[::3], rate=10))[0])

    return run


def filled(made, truth, box):
    """Whether the second frame of the last gap is well above a hold."""
    at = len(truth) - 2
    new, true, held = (crop(picture, box) for picture in (made[at], truth[at], truth[at - 2]))
    return psnr(new, true) > psnr(held, true) + 3


def test_a_name_over_a_pan_keeps_its_letters(thirds):
    truth, letters = [scene(n, 320, 180, speed=3) for n in range(7)], np.zeros((180, 320), np.uint8)
    cv2.putText(letters, "Maria Okafor (host)", (8, 160), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255)
    for picture in truth:
        picture.y[cv2.dilate(letters, np.ones((3, 3))) > 128] = 16
        picture.y[letters > 128] = 235
    assert min(picture.y[letters > 128].mean() for picture in thirds(truth)) > 232


def test_a_new_caption_is_held_and_the_speaker_is_filled(thirds):
    truth = [with_caption(scene(n, 640, 360), n // 6) for n in range(7)]
    made = thirds(truth)
    assert same(made[5], truth[3], Box(240, 318, 400, 336))
    assert filled(made, truth, Box(0, 0, 640, 280))


def test_a_page_scrolls_in_steps_beside_a_camera_that_is_filled(thirds):
    truth, inset = [page(4 * max(0, n - 30), 640, 360) for n in range(37)], Box(400, 200, 624, 344)
    for n, picture in enumerate(truth):
        picture.y[inset.slices] = scene(n, 224, 144, speed=1).y
    made = thirds(truth)
    assert same(made[35], truth[33], Box(0, 0, 340, 360))
    assert filled(made, truth, inset)


def test_a_tile_that_changes_person_is_held_alone(thirds):
    truth = [
        gallery([scene(n, seed=seed, speed=0.5) for seed in (0, 1, 2, 3 + n // 9)], TILES)
        for n in range(10)
    ]
    made = thirds(truth)
    assert same(made[8], truth[6], TILES[3])
    assert filled(made, truth, TILES[0])


def before_one_wall(time, person):
    picture = scene(0, 320, 180)
    picture.y[50:, 100:220] = scene(time, 120, 130, speed=0.2, seed=person).y
    return picture


@pytest.mark.parametrize(
    "last", [before_one_wall(9, 2), with_flash(before_one_wall(9, 1), 60)], ids=["person", "flash"]
)
def test_frames_that_cannot_be_matched_are_held(thirds, last):
    truth = [*(before_one_wall(n, 1) for n in range(9)), last]
    made = thirds(truth)
    person = Box(100, 50, 220, 180)
    assert same(made[8], truth[6], person)
    assert not same(made[5], truth[3], person)


@pytest.mark.parametrize("cut", [3, 9], ids=["the first gap", "later"])
def test_a_new_person_in_other_colours_is_held_though_everything_moves(thirds, cut):
    truth = [scene(n, 320, 180, speed=3) for n in range(cut + 1)]
    stranger = scene(0, 320, 180, seed=1)
    stranger.v[:] += 30
    truth[cut] = inlaid(stranger, truth[cut])
    assert thirds(truth)[cut - 1].same_samples(truth[cut - 3])


def test_a_pan_that_starts_at_once_is_no_cut(thirds):
    truth = [scene(max(0, n - 6), 320, 180) for n in range(10)]
    assert filled(thirds(truth), truth, Box(0, 0, 320, 180))


@pytest.mark.parametrize(("columns", "rows"), [(2, 1), (2, 2), (3, 3), (4, 3)])
def test_the_tiles_of_a_grid_are_found(columns, rows):
    tiles = grid(columns, rows, 0, 648, 360)
    people = [scene(0, tile.width, tile.height, seed=n) for n, tile in enumerate(tiles)]
    assert list(find_tiles(gallery(people, tiles))) == tiles
    assert find_tiles(scene(0, 648, 360)) == ()


def test_tiles_on_a_plain_ground_are_found_in_any_layout():
    tiles = [Box(18, 8, 318, 176), Box(322, 8, 622, 176), Box(170, 182, 470, 350)]
    people = [scene(0, 300, 168, seed=n) for n in range(3)]
    assert list(find_tiles(gallery(people, tiles))) == tiles


def test_each_choppy_tile_is_repaired_and_the_others_are_left_alone(fill, tmp_path):
    def meeting(*times):
        return gallery([scene(t, seed=n, speed=0.8) for n, t in enumerate(times)], TILES)

    given = [meeting(n, n // 3 * 3, 10 if 10 < n < 18 else n, n) for n in range(25)]
    out, summary = fill(write_video(tmp_path / "a.mkv", given))
    made = read_video(out)
    assert all(
        same(new, old, tile) for new, old in zip(made, given, strict=True) for tile in TILES[::3]
    )
    for tile in TILES[1:3]:
        new, old, true = (crop(p, tile) for p in (made[14], given[14], meeting(14, 14, 14, 14)))
        assert psnr(new, true) > psnr(old, true) + 3
    assert [(r.x, r.y, r.frames) for r in summary.tiles] == [(160, 0, 16), (0, 96, 7)]
    assert "Tile 160x96 at 0,96: 7 frames repaired, 0.4 to 0.6 s" in summary.describe()


def test_a_gallery_that_freezes_as_a_whole_is_one_freeze(fill, tmp_path):
    times = [0, 1, 2, 3, 3, 3, 6, 7]
    given = [gallery([scene(t, seed=n) for n in range(4)], TILES) for t in times]
    summary = fill(write_video(tmp_path / "a.mkv", given))[1]
    assert (summary.repeats_replaced, summary.tiles) == (2, [])


def test_a_deep_picture_with_an_odd_seam_keeps_its_smooth_side(fill, tmp_path):
    given = [scene(n, 321, 181, speed=0.8, depth=10) for n in range(13)]
    for n, picture in enumerate(given):
        choppy = scene(n // 3 * 3, 321, 181, seed=1, depth=10)
        paste(*(crop(each, Box(161, 0, 321, 181)) for each in (choppy, picture)))
    out, summary = fill(write_video(tmp_path / "a.mkv", given))
    assert [(r.x, r.frames) for r in summary.tiles] == [(162, 8)]
    assert all(map(same, read_video(out), given, [Box(0, 0, 161, 181)] * 13))

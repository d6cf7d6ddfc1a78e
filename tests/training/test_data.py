import random
import shutil
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from confvfi.errors import ConfvfiError
from confvfi.training.batches import draw_batch
from confvfi.training.clips import Clip, clip_weights, find_clips, split_clips
from confvfi.training.overlays import draw_overlay
from confvfi.training.recipes import RECIPES
from confvfi.training.reservoir import Reservoir
from confvfi.training.runs import RUN_FRAMES, RunCutter, longest_shot
from tests.footage import scene, write_video


def image(time, seed=0):
    return np.dstack([scene(time, seed=seed).y] * 3)


def test_a_corrupt_file_is_named_and_skipped(videos, tmp_path, caplog):
    folder = shutil.copytree(videos, tmp_path / "videos")
    (folder / "broken.MP4").write_bytes(b"not a video")
    (folder / "notes.txt").write_text("not footage")
    assert [clip.subject for clip in find_clips(folder)] == ["person0", "person1", "person2"]
    assert "broken.MP4" in caplog.text
    assert "notes.txt" not in caplog.text


def test_a_folder_without_footage_is_refused(tmp_path):
    with pytest.raises(ConfvfiError, match="no readable video"):
        find_clips(tmp_path)
    write_video(tmp_path / "still.mkv", [scene(0)] * 8)
    with pytest.raises(ConfvfiError, match="still, cut or damaged"):
        RunCutter(find_clips(tmp_path), 32, 0, augment=False).draw(0)


@pytest.mark.parametrize(("listing", "frames"), [("tri", 3), ("sep", 7)])
def test_vimeo_layouts(tmp_path, listing, frames):
    folder = tmp_path / "sequences/00001/0001"
    folder.mkdir(parents=True)
    for index in range(frames):
        cv2.imwrite(str(folder / f"im{index + 1}.png"), image(index))
    (tmp_path / f"{listing}_trainlist.txt").write_bytes(b"\xef\xbb\xbf00001/0001\r\n\r\n")
    runs = RunCutter(find_clips(tmp_path), 160, 0, augment=False).draw(0)
    assert runs.length == frames
    np.testing.assert_equal(runs.tiles[0, frames - 1, 0, 32:128], scene(frames - 1).y)


def test_cuts_and_repeats_are_left_out():
    frames = [image(0, seed=1), image(1, seed=1), *map(image, (0, 1, 1, 2, 3))]
    np.testing.assert_equal(longest_shot(frames), [image(time) for time in range(4)])


def test_subjects_are_kept_apart_and_balanced(tmp_path):
    clips = [Clip(tmp_path, name, 100, 100) for name in "aaaab"]
    training, validation = split_clips(clips)
    assert {c.subject for c in training} ^ {c.subject for c in validation} == {"a", "b"}
    weights = clip_weights(clips)
    assert sum(weights[:4]) == pytest.approx(2 * weights[4])


def test_compressed_frames_are_inputs_and_never_targets(videos):
    cutter = RunCutter(find_clips(videos), 32, 0, augment=False, compressed=1)
    with closing(Reservoir(cutter, 2, torch.device("cpu"))) as reservoir:
        reservoir.advance(2)
    assert reservoir.targets.tolist() == [run // 2 * 2 for run in range(16)]
    clean, received = reservoir.tiles[::2].float(), reservoir.tiles[1::2].float()
    assert 0.1 < (clean - received).abs().mean() < 4
    reservoir.tiles[1::2] = 0
    batch = draw_batch(reservoir, replace(RECIPES["pmcrnet"], synthetic=False), 64, 32, 1)
    assert batch.target.luma.amax((1, 2, 3)).all()
    assert 0.2 < (batch.inputs.luma.amax((1, 2, 3)) == 0).float().mean() < 0.8


def test_an_overlay_stands_still():
    tiles = np.zeros((2, 3, 96, 96), np.uint8)
    draw_overlay(tiles, random.Random(0))
    assert tiles[0, 0].std() > 10
    np.testing.assert_equal(tiles[0], tiles[1])


def test_the_reservoir_is_bounded_and_can_jump_to_any_point(videos):
    cutter = RunCutter(find_clips(videos), 32, 0, augment=False)
    device = torch.device("cpu")
    with (
        closing(Reservoir(cutter, 2, device)) as steady,
        closing(Reservoir(cutter, 2, device)) as late,
    ):
        for drawn in range(1, 6):
            steady.advance(drawn)
        late.advance(5)
    assert steady.filled == len(steady.tiles) == 16
    assert torch.equal(steady.tiles, late.tiles)


@pytest.mark.parametrize("length", [3, 4, 7, RUN_FRAMES])
def test_a_samples_times_describe_its_frames(length):
    numbered = torch.arange(RUN_FRAMES, dtype=torch.uint8).reshape(1, -1, 1, 1, 1)
    reservoir = SimpleNamespace(
        tiles=numbered.expand(1, -1, 3, 8, 8),
        lengths=torch.tensor([length]),
        targets=torch.tensor([0]),
        filled=torch.ones(()),
    )
    torch.manual_seed(0)
    batch = draw_batch(reservoir, replace(RECIPES["pmcrnet"], synthetic=False), 500, 8, 1)
    frames = [batch.frame(0), batch.frame(1), batch.frame(2), batch.target]
    before, after, earlier, target = (255 * frame.luma[:, :, :1, :1] for frame in frames)

    torch.testing.assert_close((target - before) / (after - before), batch.timing.t)
    torch.testing.assert_close((earlier - before) / (after - before), batch.timing.earlier)
    assert torch.cat([before, after, earlier, target]).round().max() == length - 1
    assert 0 < batch.timing.t.min() < 1 < batch.timing.t.max() <= 3


def test_the_luma_is_the_decoders_own(tmp_path):
    pictures = [scene(time) for time in range(6)]
    write_video(tmp_path / "a.mkv", pictures)
    frames = list(find_clips(tmp_path)[0].read(2, 3))
    np.testing.assert_equal([frame[..., 0] for frame in frames], [p.y for p in pictures[2:5]])

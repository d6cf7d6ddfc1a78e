from dataclasses import replace
from fractions import Fraction

import numpy as np

from confvfi.analysis.changes import ChangeDetector
from confvfi.analysis.frame import Frame
from confvfi.models.checkpoint import read_info, read_weights, write_checkpoint
from confvfi.models.registry import resolve
from confvfi.recordings.filler import plan
from confvfi.recordings.lookahead import with_later
from confvfi.recordings.pipeline import FillOptions, fill_file
from confvfi.timeline import Fill
from tests.footage import psnr, read_video, scene, video_frame, write_video


def test_each_gap_gets_the_next_real_frame_of_its_own_scene():
    seeds = {0: 0, 3: 0, 5: 0, 6: 0, 8: 0, 9: 1, 11: 1}
    frames = [Frame(video_frame(scene(at, seed=seed)), 3000 * at) for at, seed in seeds.items()]
    slots = list(plan(frames, Fraction(30), None, ChangeDetector(fill_text=False)))
    paired = list(with_later(slots))

    assert [slot for slot, _ in paired] == slots
    times = {slot.index: later and later[1] for slot, later in paired if isinstance(slot, Fill)}
    assert times == {1: 5 / 3, 2: 5 / 3, 4: 1.5, 7: None, 10: None}


def test_the_later_frame_reveals_acceleration_in_the_first_gap(tmp_path):
    truth = [scene(at * at / 3) for at in range(7)]
    source = write_video(tmp_path / "in.mkv", truth[::3], indices=[0, 3, 6])
    scores = []
    for two_way in False, True:
        target = tmp_path / f"{two_way}.y4m"
        fill_file(source, target, FillOptions(Fraction(30), device="cpu", two_way=two_way))
        made = read_video(target)
        np.testing.assert_equal(made[3].planes, truth[3].planes)
        scores.append(psnr(made[2], truth[2]))
    assert scores[1] > scores[0] + 1


def test_a_tuned_fast_path_is_one_way_by_default(tmp_path):
    nano, tuned = resolve("pmcrnet-nano"), tmp_path / "mine.safetensors"
    write_checkpoint(tuned, replace(read_info(nano), name="mine"), read_weights(nano))
    source = write_video(
        tmp_path / "in.mkv", [scene(at * at) for at in range(3)], indices=[0, 2, 4]
    )
    made = []
    for model in nano, tuned:
        made.append(tmp_path / f"{model.stem}.y4m")
        fill_file(source, made[-1], FillOptions(Fraction(30), model=str(model), device="cpu"))
    assert made[0].read_bytes() == made[1].read_bytes()

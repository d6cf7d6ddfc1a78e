import cv2
import numpy as np
import pytest

from confvfi.errors import ConfvfiError
from confvfi.evaluation.cases import Case, MissingFrame, kept_indices
from confvfi.evaluation.datasets import find_samples
from confvfi.evaluation.methods import PEERS
from confvfi.evaluation.metrics import METRICS, Sample
from confvfi.evaluation.results import Results
from confvfi.evaluation.tables import mean_tables
from confvfi.media.colour import from_rgb, to_rgb
from tests.footage import psnr, scene

LAYOUTS = {
    "Middlebury-Other": [
        "other-data/a/frame10.png",
        "other-gt-interp/a/frame10i11.png",
        "other-data/a/frame11.png",
    ],
    "UCF101": ["1/frame_00.png", "1/frame_01_gt.png", "1/frame_02.png"],
    "Vimeo90K": [f"sequences/00001/0001/im{n}.png" for n in range(1, 4)],
    "Vimeo90K septuplets": [f"sequences/00001/0001/im{n}.png" for n in range(1, 8)],
}


def write_layout(root, dataset):
    for number, name in enumerate(LAYOUTS[dataset]):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(root / name), np.full((32, 48, 3), (0, 0, number), np.uint8))
    if "Vimeo" in dataset:
        listing = "sep_testlist.txt" if "sept" in dataset else "tri_testlist.txt"
        (root / listing).write_bytes(b"\xef\xbb\xbf00001/0001\r\n\r\n")


def test_the_colour_round_trip_is_exact():
    image = np.random.default_rng(0).choice(np.uint8([0, 1, 77, 128, 254, 255]), (64, 64, 3))
    assert np.array_equal(to_rgb(from_rgb(image)), image)


def test_bursts_lose_one_to_four_frames():
    assert set(np.diff(kept_indices("bursts", 300))) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("dataset", LAYOUTS)
def test_each_layout_scores_its_middle_frame(tmp_path, dataset):
    write_layout(tmp_path, dataset)
    ((case,),) = (sample.cases() for sample in find_samples(tmp_path, ["half"], 60))
    expected = MissingFrame(3, 2, 4, 0) if "sept" in dataset else MissingFrame(1, 0, 2, None)
    assert (case.group, list(case.gaps())) == (dataset, [expected])
    assert to_rgb(case.pictures[expected.index])[0, 0].tolist() == [expected.index, 0, 0]


def test_a_corrupt_image_is_named(tmp_path):
    write_layout(tmp_path, "UCF101")
    (tmp_path / "1/frame_02.png").write_text("no")
    with pytest.raises(ConfvfiError, match="frame_02"):
        list(find_samples(tmp_path, [], 60)[0].cases())


@pytest.mark.parametrize("kind", [{}, {"depth": 16, "chroma": (1, 1)}], ids=str)
def test_motion_peers_beat_blend_which_beats_hold(kind):
    case = Case("third", "pan", [scene(n, **kind) for n in range(7)], [0, 3, 6], to_rgb)
    truth = [case.pictures[gap.index] for gap in case.gaps()]
    scores = {
        name: np.mean([psnr(*pair) for pair in zip(peer(case), truth, strict=True)])
        for name, peer in PEERS.items()
    }
    assert scores["hold"] < scores["blend"] < min(scores["dis"], scores["minterpolate"]) - 2


def test_only_a_sole_winner_is_marked():
    scores = {
        "a": {"psnr": 40.001, "ie": 2, "detail": 0.97},
        "b": {"psnr": 40.004, "ie": 1, "detail": 1.1},
    }
    (table,) = mean_tables(
        Results(["psnr", "ie", "detail"], ["a", "b"], "a", clips={"half": [("x", scores)]})
    )
    assert [text for row in table.rows for text, best in row if best] == ["0.97", "1.00"]


def test_metrics_of_a_known_error():
    case = Case("set", "grey", [], [], to_rgb, in_rgb=True)
    made, truth = (Sample(from_rgb(np.full((170, 170, 3), n, np.uint8)), case) for n in (110, 100))
    measured = [METRICS[name].measure(made, truth) for name in ("psnr", "ie", "ssim")]
    luminance = (2 * 110 * 100 + 6.5) / (110**2 + 100**2 + 6.5)
    assert measured == pytest.approx([20 * np.log10(25.5), 10, luminance], abs=0.002)
    assert METRICS["ms-ssim"].measure(truth, truth) == pytest.approx(1)
    assert METRICS["psnr"].measure(truth, truth) == 60

import mmap
import struct
import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import torch

from confvfi import ConfvfiError, load_model
from confvfi.errors import reporting_memory_errors
from confvfi.evaluation.datasets import ImageSample, VideoSample
from confvfi.inference.interpolator import Interpolator
from confvfi.media import limits
from confvfi.recordings import decoding
from confvfi.training.clips import find_clips
from tests.footage import scene, write_video

REFUSAL = "has a picture of more than 8192x4320 pixels"


def encoded(codec, side):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.time_base = side, side, Fraction(1, 10)
    encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    frame = av.VideoFrame.from_ndarray(np.zeros((side, side, 3), np.uint8), "rgb24")
    frame = frame.reformat(format=encoder.pix_fmt)
    return b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None)))


def write_key_frames(path, codec, frames):
    with av.open(str(path), "w") as output:
        stream = output.add_mux_stream(av.Codec(codec, "w").canonical_name, 10, width=64, height=64)
        for index, content in enumerate(frames):
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 10), True
            packet.pts = packet.dts = index
            output.mux(packet)
    return path


@pytest.mark.parametrize("place", [0, 5])
def test_a_tiny_file_that_claims_a_huge_picture_is_refused_in_one_line(tmp_path, place):
    frames = [encoded("libvpx", 64)] * 8
    frames[place] = frames[0][:6] + struct.pack("<HH", 16000, 16000) + frames[0][10:]
    source = write_key_frames(tmp_path / "a.webm", "libvpx", frames)
    command = [sys.executable, "-m", "confvfi", "fill", source, tmp_path / "out.mp4"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, f"confvfi: {source} {REFUSAL}\n")
    assert list(tmp_path.iterdir()) == [source]
    with pytest.raises(ConfvfiError, match=REFUSAL):
        list(VideoSample(source, ["half"], 8, source.name).cases())


@pytest.mark.parametrize(
    ("codec", "name"),
    [
        ("libvpx-vp9", "a.webm"),
        ("libsvtav1", "a.ivf"),
        ("libx264", "a.ts"),
        ("libx265", "a.ts"),
        ("mjpeg", "a.avi"),
    ],
)
@pytest.mark.parametrize("place", [0, 5])
def test_each_decoder_refuses_in_its_own_way(fill, tmp_path, monkeypatch, codec, name, place):
    monkeypatch.setattr(limits, "MAX_PIXELS", 200 * 200)
    monkeypatch.setattr(decoding, "_PADDING_PIXELS", 0)
    frames = [encoded(codec, 64)] * 8
    frames[place] = encoded(codec, 320)
    with pytest.raises(ConfvfiError, match=REFUSAL):
        fill(write_key_frames(tmp_path / name, codec, frames))


def test_the_largest_picture_is_read_upright_too(tmp_path):
    cv2.imwrite(tmp_path / "a.jpg", np.zeros((8192, 4320), np.uint8))
    with decoding.open_input(tmp_path / "a.jpg") as container:
        [frame] = decoding.decode(tmp_path, container.streams.video[0], next(container.demux()))
    assert (frame.width, frame.height) == (4320, 8192)


def test_training_footage_and_scored_images_have_the_same_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PIXELS", 32 * 32)
    write_video(tmp_path / "a.mkv", [scene(n) for n in range(3)])
    cv2.imwrite(tmp_path / "a.png", np.zeros((40, 40), np.uint8))
    with pytest.raises(ConfvfiError, match=REFUSAL):
        find_clips(tmp_path)
    with pytest.raises(ConfvfiError, match=REFUSAL):
        list(ImageSample("set", "a", [tmp_path / "a.png"] * 3).cases())


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: np.empty(1 << 60, np.uint8),
        lambda: torch.empty(1 << 60, dtype=torch.uint8),
        lambda: cv2.resize(np.zeros((1, 1), np.uint8), (1 << 30, 1 << 30)),
        lambda: mmap.mmap(-1, 1 << 60),
    ],
    ids=["numpy", "torch", "opencv", "system"],
)
def test_running_out_of_memory_is_one_line(fill, choppy, tmp_path, monkeypatch, allocate):
    monkeypatch.setattr(Interpolator, "prepare", lambda *_: allocate())
    with pytest.raises(ConfvfiError, match=r"^out of memory.*$"):
        fill(choppy)
    assert list(tmp_path.iterdir()) == [choppy]
    with pytest.raises(ConfvfiError, match="out of memory"):
        load_model().interpolate(*np.zeros((2, 64, 64, 3), np.uint8))


def test_other_errors_are_not_taken_for_a_lack_of_memory():
    with pytest.raises(ZeroDivisionError), reporting_memory_errors():
        _ = 1 / 0

import av
import numpy as np
import pytest

from confvfi.media.frames import to_frame, to_picture
from tests.footage import scene, video_frame


@pytest.mark.parametrize("chroma", [(2, 2), (2, 1), (1, 1)])
@pytest.mark.parametrize("depth", [8, 10, 16])
def test_an_odd_sized_picture_survives_the_round_trip(depth, chroma):
    picture = scene(0, 75, 41, depth=depth, chroma=chroma)
    back = to_picture(video_frame(picture))
    assert back.same_format(picture)
    assert all(map(np.array_equal, back.planes, picture.planes))


def test_planar_frames_are_not_copied():
    frame = video_frame(scene(0))
    assert to_picture(frame).y.ctypes.data == frame.planes[0].buffer_ptr


def test_colour_tags_are_carried():
    like = video_frame(scene(0))
    like.color_range, like.colorspace, like.color_primaries, like.color_trc = 2, 9, 9, 16
    frame = to_frame(scene(1), like)
    tags = frame.color_range, frame.colorspace, frame.color_primaries, frame.color_trc
    assert tags == (2, 9, 9, 16)


@pytest.mark.parametrize(
    ("name", "chroma_shape", "depth"),
    [
        ("nv12", (8, 16), 8),
        ("yuyv422", (16, 16), 8),
        ("p010le", (8, 16), 10),
        ("rgb24", (16, 32), 8),
        ("gray", (8, 16), 8),
        ("yuva420p", (8, 16), 8),
    ],
)
def test_other_formats_become_planar(name, chroma_shape, depth):
    frame = av.VideoFrame(32, 16, name)
    picture = to_picture(frame)
    assert (picture.u.shape, picture.depth) == (chroma_shape, depth)
    assert to_picture(to_frame(picture, frame)).same_format(picture)
